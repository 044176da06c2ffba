#include "tests/sql/expectation.h"
#include "storage/base/text.h"
#include <math.h>
#include <stdlib.h>

static const char *next_line(const char *line) { return strchr(line, '\n') + 1; }
static Text line_at(const char *line) { return (Text){line, strcspn(line, "\n")}; }

static Text take_cell(Text *row) {
    const char *bar = memmem(row->data, row->size, " | ", 3);
    Text cell = {row->data, bar != NULL ? (size_t)(bar - row->data) : row->size};
    *row = text_from(*row, bar != NULL ? cell.size + 3 : cell.size);
    return text_trim(cell);
}

static bool cell_matches(Text expected, Text actual) {
    if (text_equal(expected, actual) || (text_is(expected, "*") && actual.size > 0))
        return true;
    if (expected.size < 2 || expected.data[0] != '~' || actual.size == 0)
        return false;
    char *end = NULL;
    double wanted = strtod(expected.data + 1, NULL), got = strtod(actual.data, &end);
    return end == actual.data + actual.size && fabs(got - wanted) <= (wanted != 0 ? 1e-5 * fabs(wanted) : 1e-9);
}

static bool row_matches(Text expected, Text actual) {
    while (expected.size > 0 || actual.size > 0)
        if (!cell_matches(take_cell(&expected), take_cell(&actual)))
            return false;
    return true;
}

bool rows_match(const char *expected, const char *actual, bool ordered) {
    bool *used = calloc(strlen(actual) + 1, sizeof *used), ok = used != NULL; /* By the offset of the line. */
    for (; ok && *expected != '\0'; expected = next_line(expected)) {
        const char *line = actual;
        while (*line != '\0' && (used[line - actual] || (!ordered && !row_matches(line_at(expected), line_at(line)))))
            line = next_line(line);
        ok = used[line - actual] = *line != '\0' && row_matches(line_at(expected), line_at(line));
    }
    for (const char *line = actual; ok && *line != '\0'; line = next_line(line))
        ok = used[line - actual];
    free(used);
    return ok;
}

static int compare_lines(const void *a, const void *b) { return text_compare(*(const Text *)a, *(const Text *)b); }

static Text *sorted_lines(const char *text, size_t *count) {
    Text *lines = calloc(strlen(text) + 1, sizeof *lines);
    for (*count = 0; lines != NULL && *text != '\0'; text = next_line(text))
        lines[(*count)++] = line_at(text);
    if (lines != NULL)
        qsort(lines, *count, sizeof *lines, compare_lines);
    return lines;
}

bool rows_same(const char *a, const char *b) {
    size_t a_count = 0, b_count = 0;
    Text *a_lines = sorted_lines(a, &a_count), *b_lines = sorted_lines(b, &b_count);
    bool same = a_lines != NULL && b_lines != NULL && a_count == b_count;
    for (size_t i = 0; same && i < a_count; i++)
        same = text_equal(a_lines[i], b_lines[i]);
    free(a_lines);
    free(b_lines);
    return same;
}

bool pieces_match(const char *expected, const char *actual) {
    for (const char *rest = actual; *expected != '\0'; expected = next_line(expected)) {
        Text piece = text_trim(line_at(expected));
        if (expected[0] == '!') {
            if (memmem(actual, strlen(actual), piece.data + 1, piece.size - 1) != NULL)
                return false;
            continue;
        }
        rest = memmem(rest, strlen(rest), piece.data, piece.size);
        if (rest == NULL)
            return false;
        rest += piece.size;
    }
    return true;
}
