#include "sql/sys/recording_tables.h"
#include "sql/samples/formulas.h"

static const Field formula_fields[] = {
    {"name", TYPE_TEXT},        {"expression", TYPE_TEXT}, {"higher_is_better", TYPE_BOOLEAN},
    {"built_in", TYPE_BOOLEAN}, {"cpus", TYPE_TEXT},       {"note", TYPE_TEXT}};

static bool list_formulas(const Source *source, const Session *session, RowList *rows, Error *err) {
    Arena arena = {.budget = session->budget};
    Formulas formulas;
    bool ok = formulas_load(session, NULL, &arena, &formulas, err);
    for (size_t i = 0; ok && i < formulas.count; i++) {
        const Formula *formula = &formulas.items[i];
        Value values[] = {
            value_of_string(formula->name),  text_or_null(formula->expression), value_of_int(formula->higher_is_better),
            value_of_int(formula->built_in), text_or_null(formula->cpus),       text_or_null(formula->note)};
        ok = row_list_add(rows, values, err);
    }
    arena_reset(&arena);
    return ok;
}

const SystemTable recording_tables[] = {{"recordings",
                                         "Each run of each recording, with its command, exit status and tags.",
                                         .sql = "SELECT * FROM recordings()"},
                                        {"formulas", "The formulas of the metrics, built-in ones and users'.",
                                         SYSTEM_FIELDS(formula_fields), list_formulas},
                                        {0}};
