/* The CPU table in SQL. */
#include "counters/perf/counter_set.h"
#include "counters/topdown.h"
#include "sql/functions/tables.h"
#include "sql/profile/profile.h"
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>

static const Field cpu_fields[] = {{"cpu", TYPE_TEXT},        {"detected", TYPE_BOOLEAN}, {"description", TYPE_TEXT},
                                   {"vendor", TYPE_TEXT},     {"family", TYPE_INTEGER},   {"models", TYPE_TEXT},
                                   {"counters", TYPE_INTEGER}};
static const Field event_fields[] = {{"cpu", TYPE_TEXT},      {"name", TYPE_TEXT},     {"event", TYPE_INTEGER},
                                     {"umask", TYPE_INTEGER}, {"cmask", TYPE_INTEGER}, {"config", TYPE_BIGINT},
                                     {"counters", TYPE_TEXT}, {"note", TYPE_TEXT}};
static const Field metric_fields[] = {
    {"cpu", TYPE_TEXT}, {"metric", TYPE_TEXT}, {"name", TYPE_TEXT}, {"config", TYPE_BIGINT}, {"note", TYPE_TEXT}};
static const Field alias_fields[] = {
    {"cpu", TYPE_TEXT}, {"alias", TYPE_TEXT}, {"name", TYPE_TEXT}, {"config", TYPE_BIGINT}};
static const Field listing_fields[] = {{"name", TYPE_TEXT},         {"kind", TYPE_TEXT}, {"code", TYPE_TEXT},
                                       {"available", TYPE_BOOLEAN}, {"note", TYPE_TEXT}, {"cpu", TYPE_TEXT}};

static Value config_of(const NativeEvent *event) {
    return event->countable ? value_of_int((int64_t)event->config) : (Value){.null = true};
}

static bool list_cpus(const Source *source, const Session *session, RowList *rows, Error *err) {
    const Cpu *cpu = NULL;
    for (size_t i = 0; (cpu = cpu_at(i)) != NULL; i++) {
        Value values[] = {value_of_string(cpu->name),  value_of_int(cpu == machine_here()->cpu),
                          value_of_string(cpu->title), value_of_string(cpu->vendor),
                          value_of_int(cpu->family),   text_or_null(text_of(cpu->models)),
                          value_of_int(cpu->counters)};
        if (!row_list_add(rows, values, err))
            return false;
    }
    return true;
}

static bool add_event(const Cpu *cpu, const NativeEvent *event, RowList *rows, Error *err) {
    char counters[96] = "any";
    size_t size = 0;
    for (uint32_t left = event->counters; left != 0; left &= left - 1)
        size +=
            (size_t)snprintf(counters + size, sizeof counters - size, "%s%d", size > 0 ? "," : "", __builtin_ctz(left));
    Value values[] = {value_of_string(cpu->name), text_or_null(event->name),  value_of_int(event->select),
                      value_of_int(event->umask), value_of_int(event->cmask), config_of(event),
                      value_of_string(counters),  text_or_null(event->note)};
    return row_list_add(rows, values, err);
}

static bool list_events(const Source *source, const Session *session, RowList *rows, Error *err) {
    NativeEvent event;
    for (size_t i = 0; cpu_at(i) != NULL; i++)
        for (size_t cursor = 0; native_event_next(cpu_at(i), &cursor, &event);)
            if (!add_event(cpu_at(i), &event, rows, err))
                return false;
    return true;
}

static bool list_metrics(const Source *source, const Session *session, RowList *rows, Error *err) {
    NativeEvent event;
    for (size_t i = 0; cpu_at(i) != NULL; i++)
        for (Metric metric = 0; metric < METRIC_NONE; metric++) {
            if (!native_event_for_metric(cpu_at(i), metric, &event))
                continue;
            Value values[] = {value_of_string(cpu_at(i)->name), value_of_string(metric_name(metric)),
                              text_or_null(event.name), config_of(&event), text_or_null(event.note)};
            if (!row_list_add(rows, values, err))
                return false;
        }
    return true;
}

static bool list_aliases(const Source *source, const Session *session, RowList *rows, Error *err) {
    NativeEvent event;
    Text alias;
    for (size_t i = 0; cpu_at(i) != NULL; i++)
        for (size_t cursor = 0; native_alias_next(cpu_at(i), &cursor, &alias, &event);) {
            Value values[] = {value_of_string(cpu_at(i)->name), text_or_null(alias), text_or_null(event.name),
                              config_of(&event)};
            if (!row_list_add(rows, values, err))
                return false;
        }
    return true;
}

const SystemTable cpu_tables[] = {
    {"cpus", "The CPUs whose events are built in.", SYSTEM_FIELDS(cpu_fields), list_cpus},
    {"events", "Each CPU's native events.", SYSTEM_FIELDS(event_fields), list_events},
    {"metrics", "The native event that stands for each portable metric.", SYSTEM_FIELDS(metric_fields), list_metrics},
    {"event_aliases", "Other names for native events.", SYSTEM_FIELDS(alias_fields), list_aliases},
    {0},
};

static const Cpu *find_cpu(Text name, Error *err) {
    const Cpu *cpu = cpu_named(name);
    if (cpu == NULL) {
        Nearest nearest = {.wanted = name};
        for (size_t i = 0; cpu_at(i) != NULL; i++)
            nearest_offer(&nearest, cpu_at(i)->name);
        error_set(err, SQLSTATE_UNDEFINED_OBJECT, "unknown CPU \"%.*s\"", TEXT_ARGS(name));
        if (nearest.best != NULL)
            error_hint(err, "Did you mean \"%s\"?", nearest.best);
        else
            error_hint(err, "sys.cpus lists them.");
    }
    return cpu;
}

static bool event_config(Call *call, const Value *args, Value *out, Error *err) {
    const Cpu *cpu = find_cpu(args[0].as.text, err);
    Text name = args[1].as.text;
    NativeEvent native;
    Event event;
    if (cpu == NULL)
        return false;
    if (native_event_named(cpu, name, &native)) {
        *out = config_of(&native);
        return true;
    }
    if (!event_resolve(cpu, name, &event, err))
        return false;
    /* A generic event has no raw code of its own, but the metric that it measures may. */
    if (event.type == PERF_TYPE_RAW)
        *out = value_of_int((int64_t)event.config);
    else if (event.metric != METRIC_NONE && native_event_for_metric(cpu, event.metric, &native))
        *out = config_of(&native);
    else
        out->null = true;
    return true;
}

static bool name_for_config(Text cpu_name, uint64_t config, Value *out, Error *err) {
    const Cpu *cpu = find_cpu(cpu_name, err);
    NativeEvent native;
    *out = cpu != NULL && native_event_with_config(cpu, config, &native) ? text_or_null(native.name)
                                                                         : (Value){.null = true};
    return cpu != NULL;
}

static bool event_name_of_number(Call *call, const Value *args, Value *out, Error *err) {
    return name_for_config(args[0].as.text, args[1].as.u, out, err);
}

static bool event_name_of_text(Call *call, const Value *args, Value *out, Error *err) {
    const Cpu *cpu = find_cpu(args[0].as.text, err);
    Text code = args[1].as.text;
    const char *colon = code.size > 0 ? memchr(code.data, ':', code.size) : NULL;
    uint64_t config = 0;
    NativeEvent native;
    if (cpu == NULL)
        return false;
    code.size = colon != NULL ? (size_t)(colon - code.data) : code.size;
    if (event_parse_raw(code, &config))
        return name_for_config(args[0].as.text, config, out, err);
    /* So that it can be applied to a whole column of recorded events. */
    *out = native_event_named(cpu, code, &native) ? text_or_null(native.name) : (Value){.null = true};
    return true;
}

typedef struct {
    Source source;
    const char *pattern; /* For fnmatch. */
    const Cpu *named;    /* If the pattern is a CPU's name. */
} Listing;

typedef struct {
    const char *pattern;
    RowList *rows;
    const Cpu *cpu; /* Whose events are being listed. */
    size_t count;
    Counting trial;
} Lister;

static bool matches(const Lister *lister, Text name) {
    char string[EVENT_NAME_MAX];
    snprintf(string, sizeof string, "%.*s", TEXT_ARGS(name));
    return fnmatch(lister->pattern, string, FNM_CASEFOLD) == 0;
}

/* A name may stand for several events. It is available if they all are. */
static bool add_name(Lister *lister, Text name, const char *kind, Text note, Error *err) {
    EventList *list = &lister->trial.list;
    char code[24] = "";
    list->count = 0;
    bool is_available = event_list_add(lister->cpu, name, list, &(Error){0}) && lister->cpu == machine_here()->cpu;
    if (list->count > 0 && list->events[0].type == PERF_TYPE_RAW && text_is(name, list->events[0].name))
        snprintf(code, sizeof code, "r%04" PRIx64, list->events[0].config);
    if (is_available)
        counting_prepare(&lister->trial, THIS_THREAD, MODE_USER);
    for (size_t i = 0; i < list->count; i++)
        is_available &= lister->trial.refusals[i] == 0;
    Value values[] = {text_or_null(name),          value_of_string(kind),
                      text_or_null(text_of(code)), value_of_int(is_available),
                      text_or_null(note),          value_of_string(lister->cpu != NULL ? lister->cpu->name : NULL)};
    lister->count++;
    return row_list_add(lister->rows, values, err);
}

static bool offer(Lister *lister, Text name, const char *kind, Text note, Error *err) {
    return !matches(lister, name) || add_name(lister, name, kind, note, err);
}

static bool offer_metric(Lister *lister, Metric metric, Error *err) {
    NativeEvent native;
    char note[256] = "";
    if (lister->cpu != NULL && native_event_for_metric(lister->cpu, metric, &native))
        snprintf(note, sizeof note, "%.*s%s%.*s", TEXT_ARGS(native.name), native.note.size > 0 ? ": " : "",
                 TEXT_ARGS(native.note));
    return offer(lister, text_of(metric_name(metric)), "metric", text_of(note), err);
}

/* Those that mean something on every CPU. */
static bool offer_portable(Lister *lister, Error *err) {
    const GenericEvent *generic = NULL;
    bool ok = true;
    for (Metric metric = 0; ok && metric < METRIC_NONE; metric++)
        ok = offer_metric(lister, metric, err);
    for (size_t i = 0; ok && (generic = generic_event_at(i)) != NULL; i++)
        if (metric_named(text_of(generic->name)) == METRIC_NONE)
            ok = offer(lister, text_of(generic->name), generic->type == PERF_TYPE_SOFTWARE ? "software" : "generic",
                       (Text){0}, err);
    return ok && offer(lister, text_of("topdown"), "group", text_of("the events of top-down analysis"), err) &&
           offer(lister, text_of("topdown-l1"), "group", text_of("those of its first level"), err);
}

static bool is_for_topdown(const TopdownModel *model, Text name) {
    for (uint32_t left = topdown_events(model, 2); left != 0; left &= left - 1)
        if (text_equal(event_without_mask(model->events[__builtin_ctz(left)], &(unsigned){0}), name))
            return true;
    return false;
}

/* A pattern that finds `topdown` also finds the events that it stands for. */
static bool offer_native(Lister *lister, Error *err) {
    NativeEvent native;
    TopdownModel model;
    Text alias;
    bool ok = true, wants_topdown = matches(lister, text_of("topdown")) && topdown_model(lister->cpu, true, &model);
    for (size_t cursor = 0; ok && lister->cpu != NULL && native_event_next(lister->cpu, &cursor, &native);)
        if (matches(lister, native.name) || (wants_topdown && is_for_topdown(&model, native.name)))
            ok = add_name(lister, native.name, "native", native.note, err);
    for (size_t cursor = 0; ok && lister->cpu != NULL && native_alias_next(lister->cpu, &cursor, &alias, &native);)
        ok = offer(lister, alias, "alias", native.name, err);
    return ok;
}

/* If this CPU has nothing that matches, the others' events are listed. */
static bool list_names(const Source *source, const Session *session, RowList *rows, Error *err) {
    const Listing *listing = (const Listing *)source;
    if (listing->named != NULL)
        return offer_native(&(Lister){"*", rows, listing->named}, err);
    Lister lister = {listing->pattern, rows, machine_here()->cpu};
    bool ok = offer_portable(&lister, err) && offer_native(&lister, err), found = lister.count > 0;
    for (size_t i = 0; ok && !found && (lister.cpu = cpu_at(i)) != NULL; i++)
        ok = offer_native(&lister, err);
    return ok;
}

static bool run_listing(const Source *self, Operator *op, Error *err) { return source_list_rows(op, list_names, err); }

static Source *event_list(const SourceCall *call, Error *err) {
    Text pattern = call->arg_count > 0 ? call->args[0].value.as.text : (Text){0};
    Listing *listing = ARENA_NEW(call->arena, Listing, err);
    char *string = arena_string(call->arena, pattern, err);
    if (listing == NULL || string == NULL)
        return NULL;
    listing->source = (Source){"event_list", SYSTEM_FIELDS(listing_fields), .estimated_rows = 100, .run = run_listing};
    listing->named = cpu_named(pattern);
    listing->pattern = strpbrk(string, "*?") != NULL ? string : arena_printf(call->arena, err, "*%s*", string);
    return listing->pattern != NULL ? &listing->source : NULL;
}

const Function event_functions[] = {
    {"event_config",
     {TYPE_TEXT, TYPE_TEXT},
     TYPE_BIGINT,
     .row = event_config,
     .summary = "The raw code of an event, alias or metric on a CPU.",
     .example = "event_config('k7', 'k7-dc-misses')"},
    {"event_name",
     {TYPE_TEXT, TYPE_TEXT},
     TYPE_TEXT,
     .row = event_name_of_text,
     .summary = "The native name of a raw code on a CPU.",
     .example = "event_name('skylake', 'r00c5')"},
    {"event_name", {TYPE_TEXT, TYPE_BIGINT}, TYPE_TEXT, .row = event_name_of_number},
    {"event_list",
     {TYPE_TEXT},
     .table = event_list,
     .summary = "The event names that this machine takes, and whether it can count each; or those of a CPU.",
     .example = "event_list('tlb')"},
    {"event_list", .table = event_list},
    {0},
};
