/* Each column's values are spelt once, into cells; then the rows are pasted together from those. */
#include "sql/io/row_text.h"
#include "storage/base/text_scan.h"
#include "storage/base/value_text_parts.h"
#include <math.h>

enum { PASTE_BYTES = 32 }; /* A cell is copied in steps of this size, so cells and output have that much slack. */

typedef struct {
    const Text *cells;   /* For each value, with what stands before and after it in the line. */
    const uint16_t *map; /* For each row, its cell; NULL if they are in order. */
    bool is_short;       /* Each cell is shorter than PASTE_BYTES. */
} SpeltColumn;

RowFormat row_format(RowSyntax syntax) {
    switch (syntax) {
    case ROWS_CSV: return (RowFormat){syntax, .delimiter = ',', .quote = '"'};
    case ROWS_TEXT: return (RowFormat){syntax, .delimiter = '\t', .null = text_of("\\N")};
    default: return (RowFormat){syntax, .delimiter = ',', .null = text_of("null")};
    }
}

static char *put(char *out, Text text) { return text.size == 0 ? out : mempcpy(out, text.data, text.size); }

static bool is_formula(Text text) {
    Text trimmed = text_trim(text);
    return (trimmed.size > 0 && strchr("=+-@", trimmed.data[0]) != NULL) ||
           (text.size > 0 && (text.data[0] == '\t' || text.data[0] == '\r'));
}

static bool needs_quotes(const RowFormat *format, Text text) {
    if (format->quote_all || text.size == 0 || text_equal(text, format->null))
        return true;
    /* Readers trim padding, and drop a byte order mark, PostgreSQL's end marker and Excel's first line. */
    bool found = text_trim(text).size != text.size || text.data[0] == '\xef' || text_is(text, "\\.") ||
                 text_starts(text, "sep=");
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        found |= (c == format->delimiter) | (c == format->quote) | (c == '\n') | (c == '\r');
    }
    return found;
}

static char *put_csv(const RowFormat *format, Text text, bool defuse, char *out) {
    if (!defuse && !needs_quotes(format, text))
        return put(out, text);
    *out++ = format->quote;
    if (defuse)
        *out++ = '\'';
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == format->quote)
            *out++ = format->quote;
        *out++ = text.data[i];
    }
    *out++ = format->quote;
    return out;
}

static char *put_escaped(const RowFormat *format, Text text, bool defuse, char *out) {
    if (defuse)
        *out++ = '\'';
    if (text_starts(text, "\xef\xbb\xbf")) /* At the start of a file, readers would drop it as a byte order mark. */
        *out++ = '\\';
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        bool control = c >= '\b' && c <= '\r';
        if (control || c == '\\' || c == format->delimiter)
            *out++ = '\\';
        *out++ = (char)(control ? "btnvfr"[c - '\b'] : c);
    }
    return out;
}

static char *put_json_string(Text text, char *out) {
    static const char digits[] = "0123456789abcdef";
    *out++ = '"';
    for (size_t i = 0; i < text.size; i++) {
        uint8_t c = (uint8_t)text.data[i];
        if (c == '\n' || c == '\t' || c == '\r') {
            out = put(out, text_of(c == '\n' ? "\\n" : c == '\t' ? "\\t" : "\\r"));
        } else if (c < ' ') {
            out = put(out, text_of("\\u00"));
            *out++ = digits[c >> 4];
            *out++ = digits[c & 15];
        } else {
            if (c == '"' || c == '\\')
                *out++ = '\\';
            *out++ = (char)c;
        }
    }
    *out++ = '"';
    return out;
}

/* The most that `put_text` writes. */
static size_t text_room(const RowFormat *format, size_t size) {
    return size * (format->syntax == ROWS_JSON ? 6 : 2) + 3;
}

static char *put_text(const RowFormat *format, Text text, bool from_user, char *out) {
    bool defuse = from_user && format->spreadsheet_safe && is_formula(text);
    switch (format->syntax) {
    case ROWS_CSV: return put_csv(format, text, defuse, out);
    case ROWS_TEXT: return put_escaped(format, text, defuse, out);
    default: return put_json_string(text, out);
    }
}

/* Whether numbers and times can be written without a look at their characters. */
static bool is_plain(const RowFormat *format) {
    bool odd_null = format->null.size > 0 && format->null.data[0] != '\\' && format->syntax == ROWS_CSV;
    return !format->quote_all && !odd_null && strchr(",;|\t", format->delimiter) != NULL &&
           (format->quote == '"' || format->quote == '\0');
}

static char *put_datum(const RowFormat *format, bool plain, Type type, Datum datum, char *out) {
    if (type == TYPE_TEXT)
        return put_text(format, datum.text, true, out);
    if (format->syntax == ROWS_JSON) {
        if (type == TYPE_BOOLEAN)
            return put(out, text_of(datum.i != 0 ? "true" : "false"));
        plain = type_is_number(type) && (type_layout(type) != LAYOUT_FLOAT || isfinite(datum.f));
    }
    char buffer[DATUM_TEXT_MAX + PASTE_BYTES];
    char *start = plain ? out : buffer;
    Text text = type == TYPE_TIMESTAMP && format->with_zone
                    ? (Text){start, (size_t)(write_zoned_timestamp(start, datum.i) - start)}
                    : datum_format(type, datum, start);
    if (!plain)
        return put_text(format, text, false, out);
    if (text.data != out)
        memmove(out, text.data, text.size);
    return out + text.size;
}

static char *put_json_array(const RowFormat *format, Type type, Datum datum, char *out) {
    Array array = array_open(type, datum);
    char *start = out;
    *out++ = '[';
    for (Value value; array_next(&array, &value);) {
        if (out > start + 1)
            *out++ = ',';
        out = value.null ? put(out, format->null) : put_datum(format, false, array.element, value.as, out);
    }
    *out++ = ']';
    return out;
}

static size_t json_array_room(const RowFormat *format, Type type, Datum datum) {
    enum { WIDEST_TEXT_PER_BYTE = 6, PUNCTUATION = sizeof "null," };
    Array array = array_open(type, datum);
    size_t bytes = array.rest.size;
    return (array.count + 1) * PUNCTUATION + DATUM_TEXT_MAX +
           (array.element == TYPE_TEXT ? text_room(format, bytes) : bytes * WIDEST_TEXT_PER_BYTE);
}

/* Outside JSON, an array is written as the text of its literal. */
static bool arrays_as_text(Vector *vector, Arena *arena, Error *err) {
    Text *texts = ARENA_ARRAY(arena, Text, vector->size, err);
    for (uint32_t i = 0; texts != NULL && i < vector->size; i++)
        if (!vector_is_null(vector, i) &&
            !datum_to_text(vector->type, vector_value(vector, i).as, arena, &texts[i], err))
            return false;
    vector->type = TYPE_TEXT;
    vector->values = texts;
    return texts != NULL;
}

static size_t column_room(const RowFormat *format, const Vector *vector, size_t around) {
    size_t room = vector->size * (around + format->null.size) + PASTE_BYTES;
    if (!type_is_varlen(vector->type))
        return room + vector->size * (DATUM_TEXT_MAX + 3) + text_room(format, DATUM_TEXT_MAX);
    for (uint32_t i = 0; i < vector->size; i++)
        room += vector->type == TYPE_TEXT ? text_room(format, ((const Text *)vector->values)[i].size)
                                          : json_array_room(format, vector->type, vector_value(vector, i).as);
    return room;
}

static ALWAYS_INLINE char *spell_word(Type type, Datum word, char *out) {
    if (type != TYPE_BIGINT)
        return type == TYPE_DOUBLE ? write_double(out, word.f) : write_timestamp(out, word.i);
    return word.i >= 0 ? write_unsigned(out, word.u) : write_integer(out, word.i);
}

/* The usual columns: integers, doubles or timestamps, with only one character after each. Only times repeat so
 * regularly that looking for repeats pays. */
static ALWAYS_INLINE void spell_words(const Vector *vector, Type type, Text null, char after, char *out, Text *cells) {
    const int64_t *words = vector->values;
    const uint64_t *nulls = vector->nulls;
    for (uint32_t i = 0, count = vector->size; i < count; i++) {
        if (type == TYPE_TIMESTAMP && i > 0 && words[i] == words[i - 1] && words[i] != 0) {
            cells[i] = cells[i - 1];
            continue;
        }
        char *end =
            nulls != NULL && mask_get(nulls, i) ? put(out, null) : spell_word(type, (Datum){.i = words[i]}, out);
        *end++ = after;
        cells[i] = (Text){out, (size_t)(end - out)};
        out = end;
    }
}

/* False if it is no such column. */
static bool spell_usual_values(const RowFormat *format, const Vector *vector, char after, char *out, Text *cells) {
    if (vector->type == TYPE_DOUBLE)
        spell_words(vector, TYPE_DOUBLE, format->null, after, out, cells);
    else if (vector->type == TYPE_TIMESTAMP && !format->with_zone)
        spell_words(vector, TYPE_TIMESTAMP, format->null, after, out, cells);
    else if (type_is_signed_word(vector->type))
        spell_words(vector, TYPE_BIGINT, format->null, after, out, cells);
    else
        return false;
    return true;
}

static const Text *spell_values(const RowFormat *format, const Vector *vector, Text before, Text after, Arena *arena,
                                Error *err) {
    Vector literals = *vector;
    if (type_is_array(vector->type) && format->syntax != ROWS_JSON)
        return arrays_as_text(&literals, arena, err) ? spell_values(format, &literals, before, after, arena, err)
                                                     : NULL;
    Text *cells = arena_alloc(arena, vector->size * sizeof *cells, err);
    char *out = cells == NULL ? NULL : arena_alloc(arena, column_room(format, vector, before.size + after.size), err);
    if (out == NULL)
        return NULL;
    bool plain = is_plain(format), narrow = type_width(vector->type) == 8;
    if (plain && format->syntax != ROWS_JSON && spell_usual_values(format, vector, after.data[0], out, cells))
        return cells;
    const uint64_t *words = vector->values;
    for (uint32_t i = 0; i < vector->size; i++) {
        if (narrow && i > 0 && words[i] == words[i - 1] && words[i] != 0) { /* A NULL is a zero too. */
            cells[i] = cells[i - 1];
            continue;
        }
        char *start = out;
        Value value = vector_value(vector, i);
        out = put(out, before);
        out = value.null                    ? put(out, format->null)
              : type_is_array(vector->type) ? put_json_array(format, vector->type, value.as, out)
                                            : put_datum(format, plain, vector->type, value.as, out);
        for (size_t j = 0; j < after.size; j++)
            *out++ = after.data[j];
        cells[i] = (Text){start, (size_t)(out - start)};
    }
    return cells;
}

static bool json_key(const RowFormat *format, const char *name, bool first, Arena *arena, Text *key, Error *err) {
    char *start = arena_alloc(arena, text_room(format, strlen(name)) + 2, err), *out = start;
    if (start == NULL)
        return false;
    if (first)
        *out++ = '{';
    out = put_json_string(text_of(name), out);
    *out++ = ':';
    *key = (Text){start, (size_t)(out - start)};
    return true;
}

static bool spell_column(const RowFormat *format, const Field *fields, Batch *batch, uint32_t index, Arena *arena,
                         SpeltColumn *out, Error *err) {
    Vector vector = *vector_load(&batch->columns[index]);
    bool json = format->syntax == ROWS_JSON, last = index + 1 == batch->column_count;
    Text before = {0}, after = last ? text_of(json ? "}\n" : "\n") : (Text){&format->delimiter, 1};
    if (json && !json_key(format, fields[index].name, index == 0, arena, &before, err))
        return false;
    if (vector.size > batch->rows && !vector_flatten(&vector, batch->rows, arena, &vector, err))
        return false;
    *out = (SpeltColumn){spell_values(format, &vector, before, after, arena, err), NULL};
    if (out->cells == NULL)
        return false;
    size_t sizes = 0;
    for (uint32_t i = 0; i < vector.size; i++)
        sizes |= out->cells[i].size;
    out->is_short = sizes < PASTE_BYTES;
    if (vector.shape == SHAPE_DICTIONARY) {
        out->map = vector.map;
    } else if (vector.shape != SHAPE_FLAT) {
        uint16_t *map = ARENA_ARRAY(arena, uint16_t, batch->rows, err);
        if (map == NULL)
            return false;
        for (uint32_t row = 0, run = 0; vector.shape == SHAPE_RUNS && row < batch->rows; row++) {
            run += row == vector.map[run];
            map[row] = (uint16_t)run;
        }
        out->map = map;
    }
    return true;
}

static Text cell_at(const SpeltColumn *column, uint32_t row) {
    return column->cells[column->map == NULL ? row : column->map[row]];
}

/* Writes the row if it holds only delimiters; else nothing. */
static char *put_null_row(const RowFormat *format, const SpeltColumn *columns, const Batch *batch, uint32_t row,
                          char *out) {
    uint32_t marked = batch->column_count;
    for (uint32_t i = 0; i < batch->column_count; i++) {
        if (cell_at(&columns[i], row).size > 1)
            return out;
        marked = batch->columns[i].type != TYPE_TEXT ? i : marked;
    }
    for (uint32_t i = 0; i < batch->column_count; i++) {
        if (i == marked)
            out = put_csv(format, (Text){0}, false, out);
        out = put(out, cell_at(&columns[i], row));
    }
    return out;
}

static bool paste_rows(const RowFormat *format, const SpeltColumn *columns, const Batch *batch, Buffer *buffer,
                       Error *err) {
    bool marks = format->marks_null_rows && batch->columns[0].nulls != NULL;
    size_t size = marks ? 2 * batch->rows : 0;
    for (uint32_t i = 0; i < batch->column_count; i++) {
        size += columns[i].is_short ? batch->rows * PASTE_BYTES : 0;
        for (uint32_t row = 0; !columns[i].is_short && row < batch->rows; row++)
            size += cell_at(&columns[i], row).size;
    }
    char *out = buffer_room(buffer, size + PASTE_BYTES, err);
    if (out == NULL)
        return false;
    for (uint32_t row = 0, rows = batch->rows, count = batch->column_count; row < rows; row++) {
        const char *start = out;
        if (UNLIKELY(marks) && (out = put_null_row(format, columns, batch, row, out)) != start)
            continue;
        for (uint32_t i = 0; i < count; i++) {
            Text cell = cell_at(&columns[i], row);
            memcpy(out, cell.data, PASTE_BYTES);
            for (size_t done = PASTE_BYTES; UNLIKELY(done < cell.size); done += PASTE_BYTES)
                memcpy(out + done, cell.data + done, PASTE_BYTES);
            out += cell.size;
        }
    }
    buffer->size = (size_t)(out - buffer->data);
    return true;
}

bool format_rows(const RowFormat *format, const Field *fields, Batch *batch, Arena *scratch, Buffer *out, Error *err) {
    if (batch->rows == 0 || batch->column_count == 0)
        return true;
    ArenaMark mark = arena_mark(scratch);
    SpeltColumn *columns = ARENA_ARRAY(scratch, SpeltColumn, batch->column_count, err);
    bool ok = columns != NULL;
    for (uint32_t i = 0; ok && i < batch->column_count; i++)
        ok = spell_column(format, fields, batch, i, scratch, &columns[i], err);
    ok = ok && paste_rows(format, columns, batch, out, err);
    arena_rewind(scratch, mark);
    return ok;
}

bool format_header(const RowFormat *format, const Field *fields, uint32_t count, Buffer *out, Error *err) {
    for (uint32_t i = 0; i < count && format->syntax != ROWS_JSON; i++) {
        Text name = text_of(fields[i].name);
        char *end = buffer_room(out, text_room(format, name.size) + 1, err);
        if (end == NULL)
            return false;
        end = put_text(format, name, true, end);
        *end++ = (char)(i + 1 == count ? '\n' : format->delimiter);
        out->size = (size_t)(end - out->data);
    }
    return true;
}
