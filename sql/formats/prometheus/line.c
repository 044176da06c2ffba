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

/* Stored labels have no spaces between their parts, and `label` reads those of every series. */
static ALWAYS_INLINE void skip_spaces(Text *text) {
    if (text->size > 0 && UNLIKELY((uint8_t)text->data[0] <= ' '))
        *text = text_trim(*text);
}

static ALWAYS_INLINE bool take_sign(Text *text, char sign) {
    skip_spaces(text);
    if (text->size == 0 || text->data[0] != sign)
        return false;
    *text = (Text){text->data + 1, text->size - 1};
    return true;
}

static ALWAYS_INLINE bool take_quoted(Text *text, Text *inside) {
    Text rest = *text;
    if (!take_sign(&rest, '"'))
        return false;
    for (size_t size = 0; size < rest.size; size++) {
        if (rest.data[size] == '"') {
            *inside = (Text){rest.data, size};
            *text = text_from(rest, size + 1);
            return true;
        }
        if (UNLIKELY(rest.data[size] == '\\'))
            size++;
    }
    return false;
}

/* How much of the text is a name that needs no quotes. */
static ALWAYS_INLINE size_t bare_name_size(Text text) {
    size_t size = 0;
    for (; size < text.size; size++) {
        char c = text.data[size];
        if (!ascii_is_letter(c) && c != '_' && c != ':' && !(size > 0 && ascii_is_digit(c)))
            break;
    }
    return size;
}

static ALWAYS_INLINE Text take_name(Text *text) {
    skip_spaces(text);
    Text name = {text->data, 0};
    if (take_quoted(text, &name))
        return name;
    name.size = bare_name_size(*text);
    *text = text_from(*text, name.size);
    return name;
}

Text prometheus_take_name(Text *text) { return take_name(text); }

static ALWAYS_INLINE bool at_list_end(Text text) { return take_sign(&text, '}') || text.size == 0; }

/* A quoted name alone is the metric's; its value is then NULL. */
static ALWAYS_INLINE bool take_label(Text *text, Label *out, Error *err) {
    skip_spaces(text);
    const char *start = text->data;
    *out = (Label){take_name(text)};
    out->written_name = (Text){start, (size_t)(text->data - start)};
    if (out->name.size == 0)
        return malformed("a label's name", *text, err);
    if (take_sign(text, '=') ? !take_quoted(text, &out->value) : *start != '"')
        return malformed("= and a value in double quotes", *text, err);
    return take_sign(text, ',') || at_list_end(*text) || malformed("a comma or }", *text, err);
}

static int compare_labels(const void *a, const void *b) {
    return text_compare(((const Label *)a)->name, ((const Label *)b)->name);
}

static bool join_labels(Label *labels, size_t count, Arena *arena, Text *out, Error *err) {
    size_t room = 0;
    bool sorted = true;
    for (size_t i = 0; i < count; i++) {
        room += labels[i].written_name.size + labels[i].value.size + strlen(",=\"\"");
        sorted = sorted && (i == 0 || compare_labels(&labels[i - 1], &labels[i]) < 0);
    }
    char *start = arena_alloc(arena, room, err), *end = start;
    if (start == NULL)
        return false;
    if (!sorted)
        qsort(labels, count, sizeof *labels, compare_labels);
    for (size_t i = 0; i < count; i++) {
        if (!sorted && i > 0 && text_equal(labels[i].name, labels[i - 1].name))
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
    size_t count = 0;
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
    return (take_sign(text, '}') || malformed("}", *text, err)) && join_labels(labels, count, arena, &out->labels, err);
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
    bool spaced = line.size > 0 && (line.data[0] == ' ' || line.data[0] == '\t'), labelled = take_sign(&line, '{');
    if (labelled && !take_labels(&line, arena, out, err))
        return false;
    if (out->name.size == 0)
        return malformed("a metric's name", line, err);
    Text rest = line, value = take_word(&line);
    Datum number;
    if (!(spaced || labelled) || !datum_parse(TYPE_DOUBLE, value, &number, err))
        return malformed("a number", text_trim(rest), err);
    out->value = number.f;
    if (!take_sign(&line, '#')) {
        out->time = take_word(&line);
        if (!take_sign(&line, '#') && line.size > 0)
            return malformed("the end of the line", line, err);
    }
    out->name.data = arena_string(arena, out->name, err);
    return out->name.data != NULL;
}

static bool needs_escape(char c) { return c == '"' || c == '\\' || c == '\n'; }

/* The text as it is written between quotes, which lie on either side of the result. */
static bool escape(Text text, Arena *arena, Text *out, Error *err) {
    char *start = arena_alloc(arena, 2 * text.size + 2, err), *end = start;
    if (start == NULL)
        return false;
    *end++ = '"';
    for (const char *c = text.data; c < text.data + text.size; c++) {
        if (needs_escape(*c))
            *end++ = '\\';
        *end++ = (char)(*c == '\n' ? 'n' : *c);
    }
    *end = '"';
    *out = (Text){start + 1, (size_t)(end - start) - 1};
    return true;
}

static bool write_label(PlainLabel plain, Arena *arena, Label *out, Error *err) {
    *out = (Label){plain.name, plain.name, plain.value};
    if (plain.name.size == 0)
        return error_set(err, SQLSTATE_DATA_EXCEPTION, "a label has no name");
    if (bare_name_size(plain.name) < plain.name.size) {
        if (!escape(plain.name, arena, &out->name, err))
            return false;
        out->written_name = (Text){out->name.data - 1, out->name.size + 2};
    }
    for (size_t i = 0; i < plain.value.size; i++)
        if (needs_escape(plain.value.data[i]))
            return escape(plain.value, arena, &out->value, err);
    return true;
}

bool labels_spell(const PlainLabel *plain, size_t count, Arena *arena, Text *out, Error *err) {
    Label labels[MAX_PLAIN_LABELS];
    ASSERT(count <= MAX_PLAIN_LABELS);
    for (size_t i = 0; i < count; i++)
        if (!write_label(plain[i], arena, &labels[i], err))
            return false;
    return join_labels(labels, count, arena, out, err) &&
           (text_valid_prefix(*out) == out->size || error_set(err, SQLSTATE_INVALID_ENCODING, "a label is not UTF-8"));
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
    if (memchr(text.data, '\\', text.size) == NULL)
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
    take_sign(&labels, '{');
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
