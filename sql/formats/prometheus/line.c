#include "sql/formats/prometheus/line.h"
#include "sql/functions/tables.h"
#include "storage/base/text_scan.h"
#include "storage/base/value_text.h"
#include <stdlib.h>

/* The name as it was written, and the value with its escapes but not its quotes. */
typedef struct {
    Text name, written_name, value;
} Label;

static bool malformed(const char *expected, Text rest, Error *err) {
    if (rest.size == 0)
        return error_set(err, SQLSTATE_BAD_FILE_FORMAT, "expected %s, but the text ends", expected);
    return error_set(err, SQLSTATE_BAD_FILE_FORMAT, "expected %s at: %.*s", expected, TEXT_ARGS(rest));
}

static bool take_sign(Text *text, const char *sign) {
    *text = text_trim(*text);
    return text_take(text, sign);
}

static bool take_quoted(Text *text, Text *inside) {
    Text rest = *text;
    if (!take_sign(&rest, "\""))
        return false;
    size_t size = 0;
    while (size < rest.size && rest.data[size] != '"')
        size += 1 + (rest.data[size] == '\\');
    if (size >= rest.size)
        return false;
    *inside = (Text){rest.data, size};
    *text = text_from(rest, size + 1);
    return true;
}

/* How much of the text is a name that needs no quotes. */
static size_t bare_name_size(Text text) {
    size_t size = 0;
    for (; size < text.size; size++) {
        char c = text.data[size];
        if (!ascii_is_letter(c) && c != '_' && c != ':' && !(size > 0 && ascii_is_digit(c)))
            break;
    }
    return size;
}

Text prometheus_take_name(Text *text) {
    *text = text_trim(*text);
    Text name = {text->data, 0};
    if (take_quoted(text, &name))
        return name;
    name.size = bare_name_size(*text);
    *text = text_from(*text, name.size);
    return name;
}

static bool at_list_end(Text text) { return text_trim(text).size == 0 || take_sign(&text, "}"); }

/* A quoted name alone is the metric's; its value is then NULL. */
static bool take_label(Text *text, Label *out, Error *err) {
    *text = text_trim(*text);
    const char *start = text->data;
    *out = (Label){prometheus_take_name(text)};
    out->written_name = (Text){start, (size_t)(text->data - start)};
    if (out->name.size == 0)
        return malformed("a label's name", *text, err);
    if (take_sign(text, "=") ? !take_quoted(text, &out->value) : *start != '"')
        return malformed("= and a value in double quotes", *text, err);
    return take_sign(text, ",") || at_list_end(*text) || malformed("a comma or }", *text, err);
}

static int compare_labels(const void *a, const void *b) {
    return text_compare(((const Label *)a)->name, ((const Label *)b)->name);
}

static bool join_labels(Label *labels, size_t count, size_t room, Arena *arena, Text *out, Error *err) {
    char *start = arena_alloc(arena, room, err), *end = start;
    if (start == NULL)
        return false;
    if (count > 1)
        qsort(labels, count, sizeof *labels, compare_labels);
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && text_equal(labels[i].name, labels[i - 1].name))
            return error_set(err, SQLSTATE_BAD_FILE_FORMAT, "label \"%.*s\" is given twice", TEXT_ARGS(labels[i].name));
        if (labels[i].value.size == 0) /* To Prometheus, the same series as one without it. */
            continue;
        if (end > start)
            *end++ = ',';
        end = mempcpy(mempcpy(end, labels[i].written_name.data, labels[i].written_name.size), "=\"", 2);
        end = mempcpy(end, labels[i].value.data, labels[i].value.size);
        *end++ = '"';
    }
    *out = (Text){start, (size_t)(end - start)};
    return true;
}

static bool take_labels(Text *text, Arena *arena, PrometheusSample *out, Error *err) {
    Label *labels = NULL, label;
    size_t count = 0, room = text->size + 1;
    while (!at_list_end(*text)) {
        if (!take_label(text, &label, err))
            return false;
        if (label.value.data == NULL && out->name.size > 0)
            return malformed("a value for this label", label.written_name, err);
        if (label.value.data == NULL)
            out->name = label.name;
        else if (!ARENA_PUSH(arena, labels, count, label, err))
            return false;
    }
    return (take_sign(text, "}") || malformed("}", *text, err)) &&
           join_labels(labels, count, room, arena, &out->labels, err);
}

static Text take_word(Text *text) {
    *text = text_trim(*text);
    Text word = {text->data, 0};
    while (word.size < text->size && word.data[word.size] != ' ' && word.data[word.size] != '\t')
        word.size++;
    *text = text_from(*text, word.size);
    return word;
}

bool prometheus_read_sample(Text line, Arena *arena, PrometheusSample *out, Error *err) {
    if (text_valid_prefix(line) != line.size)
        return error_set(err, SQLSTATE_INVALID_ENCODING, "the text is not UTF-8");
    *out = (PrometheusSample){prometheus_take_name(&line), text_of("")};
    bool spaced = line.size > 0 && (line.data[0] == ' ' || line.data[0] == '\t'), labelled = take_sign(&line, "{");
    if (labelled && !take_labels(&line, arena, out, err))
        return false;
    if (out->name.size == 0)
        return malformed("a metric's name", line, err);
    Text rest = line, value = take_word(&line);
    Datum number;
    if (!(spaced || labelled) || !datum_parse(TYPE_DOUBLE, value, &number, err))
        return malformed("a number", text_trim(rest), err);
    out->value = number.f;
    if (!take_sign(&line, "#")) {
        out->time = take_word(&line);
        if (!take_sign(&line, "#") && line.size > 0)
            return malformed("the end of the line", line, err);
    }
    out->name.data = arena_string(arena, out->name, err);
    return out->name.data != NULL;
}

static char *put_quoted(char *out, Text text) {
    *out++ = '"';
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        if (UNLIKELY(c == '"' || c == '\\' || c == '\n'))
            *out++ = '\\';
        *out++ = (char)(c == '\n' ? 'n' : c);
    }
    *out++ = '"';
    return out;
}

static int compare_plain_labels(const void *a, const void *b) {
    return text_compare(((const PlainLabel *)a)->name, ((const PlainLabel *)b)->name);
}

static bool names_rise(const PlainLabel *labels, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (labels[i].name.size == 0 || (i > 0 && compare_plain_labels(&labels[i - 1], &labels[i]) >= 0))
            return false;
    return true;
}

bool labels_spell(PlainLabel *labels, size_t count, Arena *arena, Text *out, Error *err) {
    if (!names_rise(labels, count)) {
        qsort(labels, count, sizeof *labels, compare_plain_labels);
        if (!names_rise(labels, count))
            return error_set(err, SQLSTATE_DATA_EXCEPTION, "a label has no name, or is given twice");
    }
    size_t room = 0;
    for (size_t i = 0; i < count; i++)
        room += 2 * (labels[i].name.size + labels[i].value.size) + strlen(",\"\"=\"\"");
    char *start = arena_alloc(arena, room, err), *end = start;
    if (start == NULL)
        return false;
    for (const PlainLabel *label = labels; label < labels + count; label++) {
        if (label->value.size == 0)
            continue;
        if (end > start)
            *end++ = ',';
        end = bare_name_size(label->name) == label->name.size ? mempcpy(end, label->name.data, label->name.size)
                                                              : put_quoted(end, label->name);
        *end++ = '=';
        end = put_quoted(end, label->value);
    }
    *out = (Text){start, (size_t)(end - start)};
    return text_valid_prefix(*out) == out->size || error_set(err, SQLSTATE_INVALID_ENCODING, "a label is not UTF-8");
}

bool labels_without(Text labels, const char *name, Arena *arena, Text *out, Error *err) {
    char *start = arena_alloc(arena, labels.size, err), *end = start;
    for (Label label; start != NULL && !at_list_end(labels);) {
        const char *written = labels.data;
        if (!take_label(&labels, &label, err))
            return false;
        if (!text_equal(label.name, text_of(name)))
            end = mempcpy(end, written, (size_t)(labels.data - written));
    }
    *out = (Text){start, (size_t)(end - start) - (end > start && end[-1] == ',')};
    return start != NULL;
}

static bool unescape(Text text, Arena *arena, Text *out, Error *err) {
    *out = text;
    if (!text_holds(text, "\\"))
        return true;
    char *plain = arena_alloc(arena, text.size, err);
    *out = (Text){plain, 0};
    for (size_t at = 0; plain != NULL && at < text.size; at++) {
        bool escaped = text.data[at] == '\\' && strchr("\\\"n", text.data[at + 1]) != NULL;
        at += escaped;
        plain[out->size++] = (char)(escaped && text.data[at] == 'n' ? '\n' : text.data[at]);
    }
    return plain != NULL;
}

static bool find_label(Call *call, const Value *args, Value *out, Error *err) {
    Text labels = args[0].as.text;
    take_sign(&labels, "{");
    for (Label label; !at_list_end(labels);) {
        if (!take_label(&labels, &label, err))
            return error_prefix(err, "invalid list of labels");
        if (label.value.data != NULL && text_equal(label.name, args[1].as.text))
            return unescape(label.value, call->arena, &out->as.text, err);
    }
    out->null = true;
    return true;
}

const Function label_functions[] = {
    {"label",
     {TYPE_TEXT, TYPE_TEXT},
     TYPE_TEXT,
     .row = find_label,
     .summary = "The value of one label in a Prometheus label list, or NULL.",
     .example = "label('cpu=\"3\",mode=\"idle\"', 'mode')"},
    {0},
};
