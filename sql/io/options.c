#include "sql/io/options.h"
#include "storage/base/text_scan.h"
#include "storage/base/value_text.h"

/* Other tools' names for the same options. */
static const char *usual_name(const char *name) {
    static const char *const aliases[][2] = {{"sep", "delimiter"},
                                             {"delim", "delimiter"},
                                             {"separator", "delimiter"},
                                             {"nullstr", "null"},
                                             {"decimal_separator", "decimal"}};
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (strcmp(name, aliases[i][0]) == 0)
            return aliases[i][1];
    return name;
}

bool options_from_call(const SourceCall *call, FileOptions *out, Error *err) {
    FileOption *items = ARENA_ARRAY(call->arena, FileOption, call->arg_count + 1, err);
    *out = (FileOptions){items, 0};
    for (uint32_t i = 0; items != NULL && i < call->arg_count; i++) {
        const SourceArg *arg = &call->args[i];
        if (arg->value.null)
            return error_set(err, SQLSTATE_INVALID_PARAMETER, "the arguments of %s cannot be NULL",
                             call->function->name);
        if (arg->name == NULL)
            continue;
        char buffer[DATUM_TEXT_MAX];
        const char *value = arena_string(call->arena, datum_format(arg->type, arg->value.as, buffer), err);
        if (value == NULL)
            return false;
        items[out->count++] = (FileOption){arg->name, value};
    }
    return items != NULL;
}

static bool is_listed(const char *name, const char *const *list, Nearest *nearest) {
    for (; list != NULL && *list != NULL; list++) {
        if (strcmp(name, *list) == 0)
            return true;
        nearest_offer(nearest, *list);
    }
    return false;
}

bool options_check(FileOptions options, const char *const *known, const char *const *more, Error *err) {
    for (uint32_t i = 0; i < options.count; i++) {
        const FileOption *option = &options.items[i];
        const char *name = usual_name(option->name);
        Nearest nearest = {.wanted = text_of(name)};
        if (!is_listed(name, known, &nearest) && !is_listed(name, more, &nearest)) {
            error_set(err, SQLSTATE_SYNTAX_ERROR, "option \"%s\" not recognized", option->name);
            if (nearest.best != NULL)
                error_hint(err, "Perhaps you meant \"%s\".", nearest.best);
            return error_at(err, option->position);
        }
        if (option_find(options, name) != option) {
            error_set(err, SQLSTATE_SYNTAX_ERROR, "option \"%s\" is given twice", name);
            return error_at(err, option->position);
        }
    }
    return true;
}

const FileOption *option_find(FileOptions options, const char *name) {
    for (uint32_t i = 0; i < options.count; i++)
        if (strcmp(usual_name(options.items[i].name), name) == 0)
            return &options.items[i];
    return NULL;
}

static bool refuse(const FileOption *option, const char *expected, const char *detail, Error *err) {
    error_set(err, SQLSTATE_INVALID_PARAMETER, "option \"%s\" must be %s%s", option->name, expected, detail);
    return error_at(err, option->position);
}

bool option_text(FileOptions options, const char *name, const char **out, Error *err) {
    const FileOption *option = option_find(options, name);
    if (option == NULL)
        return true;
    *out = option->value;
    return option->value != NULL || refuse(option, "given a value", "", err);
}

bool option_bool(FileOptions options, const char *name, bool *out, Error *err) {
    const FileOption *option = option_find(options, name);
    Datum datum = {.i = 1};
    if (option == NULL)
        return true;
    if (option->value != NULL && !datum_parse(TYPE_BOOLEAN, text_of(option->value), &datum, err))
        return refuse(option, "true or false", "", err);
    *out = datum.i != 0;
    return true;
}

bool option_integer(FileOptions options, const char *name, int64_t *out, Error *err) {
    const FileOption *option = option_find(options, name);
    Datum datum;
    if (option == NULL)
        return true;
    if (option->value == NULL || !datum_parse(TYPE_BIGINT, text_of(option->value), &datum, err) || datum.i < 0)
        return refuse(option, "a whole number, 0 or more", "", err);
    *out = datum.i;
    return true;
}

bool option_character(FileOptions options, const char *name, char *out, Error *err) {
    const FileOption *option = option_find(options, name);
    if (option == NULL)
        return true;
    const char *value = option->value != NULL && strcmp(option->value, "\\t") == 0 ? "\t" : option->value;
    if (value == NULL || strlen(value) > 1 || *value == '\n' || *value == '\r')
        return refuse(option, "a single one-byte character, and no line break", "", err);
    *out = *value;
    return true;
}

bool option_choice(FileOptions options, const char *name, const char *choices, int *out, Error *err) {
    const FileOption *option = option_find(options, name);
    if (option == NULL)
        return true;
    Text list = text_of(choices), choice;
    for (int i = 0; option->value != NULL && list_next(&list, &choice); i++)
        if (text_is(choice, option->value)) {
            *out = i;
            return true;
        }
    return refuse(option, "one of: ", choices, err);
}

bool option_time_zone(FileOptions options, TimeZone *out, Error *err) {
    const char *name = NULL;
    return option_text(options, "time_zone", &name, err) && (name == NULL || time_zone_find(text_of(name), out, err));
}

bool option_encoding(FileOptions options, Error *err) {
    int choice;
    return option_choice(options, "encoding", "utf8, utf-8", &choice, err);
}

bool list_next(Text *list, Text *item) {
    if (list->size == 0)
        return false;
    *item = text_trim(text_take_until(list, ','));
    return true;
}

bool list_has(const char *list, Text item) {
    for (Text rest = text_of(list != NULL ? list : ""), next; list_next(&rest, &next);)
        if (next.size == item.size && strncasecmp(next.data, item.data, item.size) == 0)
            return true;
    return false;
}
