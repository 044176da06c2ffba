#include "client/shell/output/digest.h"
#include <math.h>
#include <stdlib.h>

enum { USUAL_WIDTH = 80, NARROWEST_NAME = 12, NARROWEST_REMARK = 28 };

static size_t width_of(const String *text) { return display_width(string_get(text), text->size); }

static size_t line_width(const Shell *shell) {
    return shell->output.columns == SIZE_MAX ? USUAL_WIDTH : shell->output.columns;
}

/* Up to five digits in full, and else four and a prefix. */
static void put_magnitude(String *out, double number) {
    static const char prefixes[] = "kMGTPE";
    if (fabs(number) < 99999.5 || !isfinite(number)) {
        string_printf(out, fabs(number) < 1000 ? "%.4g" : "%.0f", number);
        return;
    }
    size_t prefix = 0;
    while (fabs(number /= 1000) >= 999.95 && prefixes[prefix + 1] != '\0')
        prefix++;
    string_printf(out, "%#.4g %c", number, prefixes[prefix]);
}

void put_wrapped(Shell *shell, const char *text, const char *indent) {
    String *out = &shell->output.pending;
    for (const char *margin = ""; *text != '\0'; margin = indent) {
        size_t left = strlen(text),
               size = display_prefix(text, left, greater(line_width(shell), NARROWEST_NAME) - strlen(margin));
        const char *space = size < left ? memrchr(text, ' ', size + 1) : NULL;
        size = space != NULL && space > text ? (size_t)(space - text) : size;
        string_printf(out, "%s%.*s\n", margin, (int)size, text);
        text += size + (text[size] == ' ');
    }
}

static bool read_cell(counterdb_result *result, size_t column, Digest *digest, counterdb_error *error) {
    const char *text;
    PUSH(digest->cells, digest->count, (String){0});
    String *cell = &digest->cells[digest->count - 1];
    if (counterdb_is_null(result, column))
        return true;
    if (!counterdb_get_text(result, column, &text, error))
        return false;
    if (digest->is_number[column])
        put_magnitude(cell, strtod(text, NULL));
    else
        string_put_one_line(cell, text);
    digest->widths[column] = greater(digest->widths[column], greater(width_of(cell), width_of(&digest->cells[column])));
    return true;
}

bool digest_read(counterdb_result *result, Digest *digest, counterdb_error *error) {
    digest->columns = counterdb_column_count(result);
    for (size_t i = 0; i < digest->columns; i++) {
        PUSH(digest->cells, digest->count, (String){0});
        string_put(&digest->cells[i], counterdb_column_name(result, i));
        digest->is_number[i] = counterdb_column_type(result, i) != COUNTERDB_TEXT;
    }
    counterdb_step step;
    while ((step = counterdb_next(result, error)) == COUNTERDB_MORE)
        for (size_t i = 0; i < digest->columns; i++)
            if (!read_cell(result, i, digest, error))
                return false;
    return step == COUNTERDB_DONE;
}

/* As much as fits, up to the last comma or else the last space in that. */
static size_t first_part(const char *text, size_t width) {
    size_t left = strlen(text), size = display_prefix(text, left, width);
    const char *comma = memrchr(text, ',', size), *space = memrchr(text, ' ', size);
    return size == left                    ? size
           : comma != NULL                 ? (size_t)(comma + 1 - text)
           : space != NULL && space > text ? (size_t)(space - text)
                                           : size;
}

/* Columns before `first` are left blank, and the last has `last`. */
static void put_cells(Shell *shell, const Digest *digest, const String *row, size_t first, const char *last) {
    String *out = &shell->output.pending;
    for (size_t i = 1; i < digest->columns; i++) {
        if (digest->widths[i] == 0)
            continue;
        const char *text = i + 1 == digest->columns ? last : i >= first ? string_get(&row[i]) : "";
        string_put(out, i == 1 ? " " : shell->output.terminal ? " │ " : " | ");
        size_t padding = digest->widths[i] - display_width(text, strlen(text));
        string_repeat(out, " ", digest->is_number[i] ? padding : 0);
        string_put(out, text);
        string_repeat(out, " ", digest->is_number[i] ? 0 : padding);
    }
    while (out->data[out->size - 1] == ' ')
        string_resize(out, out->size - 1);
    string_put(out, "\n");
}

/* A name that is too long for its column gets a line of its own, and a long last column takes several. */
static void put_row(Shell *shell, const Digest *digest, const String *row) {
    SCOPED String part = {0};
    size_t first = 1, last = digest->columns - 1;
    if (width_of(&row[1]) > digest->widths[1]) {
        string_printf(&part, " %s", row[first++].data);
        put_wrapped(shell, part.data, " ");
    }
    const char *rest = string_get(&row[last]);
    do {
        string_clear(&part);
        string_add(&part, rest, digest->widths[last] > 0 ? first_part(rest, digest->widths[last]) : strlen(rest));
        put_cells(shell, digest, row, first, string_get(&part));
        rest = skip_space(rest + part.size);
        first = last;
    } while (*rest != '\0');
}

static void put_heading(Shell *shell, const Digest *digest, const String *title) {
    put_wrapped(shell, string_get(title), "  ");
    if (shell->rows_only)
        return;
    const char *rule = shell->output.terminal ? "─" : "-";
    put_row(shell, digest, digest->cells);
    for (size_t i = 1; i < digest->columns; i++)
        if (digest->widths[i] > 0) {
            string_put(&shell->output.pending, i == 1 ? rule : shell->output.terminal ? "─┼─" : "-+-");
            string_repeat(&shell->output.pending, rule, digest->widths[i]);
        }
    string_put(&shell->output.pending, "\n");
}

static void put_digest(Shell *shell, Digest *digest) {
    size_t others = 1, columns = digest->columns;
    for (size_t i = 2; i < columns; i++)
        others += digest->widths[i] > 0 ? digest->widths[i] + strlen(" | ") : 0;
    size_t *last = &digest->widths[columns - 1], whole = others + digest->widths[1];
    size_t excess = lesser(whole - lesser(whole, line_width(shell)), *last - lesser(*last, NARROWEST_REMARK));
    *last -= excess, others -= excess;
    digest->widths[1] = lesser(digest->widths[1], greater(line_width(shell), others + NARROWEST_NAME) - others);
    for (const String *row = digest->cells + columns; row < digest->cells + digest->count;) {
        put_heading(shell, digest, row);
        for (const String *end = digest_group_end(digest, row); row < end; row += columns)
            put_row(shell, digest, row);
        string_put(&shell->output.pending, "\n");
    }
}

const String *digest_group_end(const Digest *digest, const String *row) {
    const String *end = row;
    while (end < digest->cells + digest->count && strcmp(string_get(end), string_get(row)) == 0)
        end += digest->columns;
    return end;
}

void digest_free(Digest *digest) {
    while (digest->count > 0)
        string_free(&digest->cells[--digest->count]);
    free(digest->cells);
}

bool present_sections(Shell *shell, counterdb_result *result, void *context, counterdb_error *error) {
    Digest digest = {0};
    bool ok = digest_read(result, &digest, error);
    if (ok)
        put_digest(shell, &digest);
    digest_free(&digest);
    return ok;
}
