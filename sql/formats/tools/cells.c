#include "sql/formats/tools/cells.h"
#include "storage/base/value_text.h"
#include <math.h>

Text line_take(Text *text, char newline) { return text_trim(text_take_until(text, newline)); }

Text cell_take(Text *line, char separator) {
    size_t start = 0;
    while (start < line->size && (line->data[start] == ' ' || (line->data[start] == '\t' && separator != '\t')))
        start++;
    size_t end = start;
    bool quoted = separator != ' ' && start < line->size && line->data[start] == '"';
    for (end += quoted; quoted && end < line->size && line->data[end] != '"';)
        end++;
    Text cell = {line->data + start + quoted, end - start - quoted};
    while (end < line->size && line->data[end] != separator && (separator != ' ' || line->data[end] != '\t'))
        end++;
    cell.size = quoted ? cell.size : end - start;
    *line = text_from(*line, MIN(end + 1, line->size));
    return separator == ' ' ? cell : text_trim(cell);
}

static bool pattern_matches(Text pattern, Text name) {
    for (; pattern.size > 0 && *pattern.data != '*'; pattern = text_from(pattern, 1)) {
        size_t size = *pattern.data == '#' ? text_count_digits(name) : name.size > 0 && *name.data == *pattern.data;
        if (size == 0)
            return false;
        name = text_from(name, size);
    }
    for (size_t skipped = 0; pattern.size > 0 && skipped <= name.size; skipped++)
        if (pattern.size == 1 || pattern_matches(text_from(pattern, 1), text_from(name, skipped)))
            return true;
    return pattern.size == 0 && name.size == 0;
}

bool name_matches(const char *patterns, Text name) {
    enum { LONGEST = 1024 }; /* Stars backtrack, and no name or note is nearly as long. */
    for (const char *end; patterns != NULL && name.size <= LONGEST; patterns = *end == '|' ? end + 1 : NULL) {
        end = strchrnul(patterns, '|');
        if (pattern_matches((Text){patterns, (size_t)(end - patterns)}, name))
            return true;
    }
    return false;
}

bool any_cell_matches(const char *patterns, Text line, char separator) {
    while (line.size > 0)
        if (name_matches(patterns, cell_take(&line, separator)))
            return true;
    return false;
}

bool any_cell_is_number(Text line, char separator) { return any_cell_matches("#|#.#|#,#|#.#%|#,#%", line, separator); }

Text name_take_unit(Text *name, const char *brackets) {
    char opening = (char)(text_ends(*name, "]") ? '[' : text_ends(*name, ")") ? '(' : '\0');
    const char *start = opening == '\0' || brackets == NULL || strchr(brackets, opening) == NULL
                            ? NULL
                            : memrchr(name->data, opening, name->size);
    if (start == NULL || start == name->data)
        return (Text){0};
    Text unit = {start + 1, (size_t)(name->data + name->size - start) - 2};
    *name = text_trim((Text){name->data, (size_t)(start - name->data)});
    return unit;
}

static bool parse_hexadecimal(Text digits, double *out) {
    *out = 0;
    for (size_t i = 0; i < digits.size; i++) {
        char c = (char)(digits.data[i] | ' ');
        if (!ascii_is_digit(digits.data[i]) && (c < 'a' || c > 'f'))
            return false;
        *out = *out * 16 + (c <= '9' ? c - '0' : c - 'a' + 10);
    }
    return digits.size > 0;
}

bool cell_parse(Text cell, char *decimal, double *out) {
    char plain[DATUM_TEXT_MAX], mark = *decimal;
    Datum datum;
    *out = NAN;
    if (name_matches("-|N/A|n/a|NA|nan|-nan|NaN|-nan(ind)|inf|-inf|nil|(neg)|[*]", cell) || text_ends(cell, "**"))
        return true;
    if (text_take(&cell, "0x"))
        return parse_hexadecimal(cell, out);
    if (cell.size == 0 || cell.size > sizeof plain || ascii_is_letter(cell.data[cell.size - 1]))
        return false;
    for (size_t i = 0; i < cell.size; i++) {
        bool is_mark = cell.data[i] == '.' || cell.data[i] == ',';
        mark = (char)(is_mark && mark == '\0' ? cell.data[i] : mark);
        if (is_mark && cell.data[i] != mark)
            return false;
        plain[i] = (char)(is_mark ? '.' : cell.data[i]);
    }
    if (!datum_parse(TYPE_DOUBLE, (Text){plain, cell.size}, &datum, &(Error){0}))
        return false;
    *out = datum.f;
    *decimal = mark;
    return true;
}
