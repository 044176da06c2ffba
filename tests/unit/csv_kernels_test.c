#include "sql/formats/csv/csv_kernels.h"
#include "sql/io/input.h"
#include "storage/base/hash.h"
#include <criterion/criterion.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum { TEXT_MAX = 700, ROUNDS = 3000 };

static uint64_t seed;
static size_t below(size_t limit) { return hash_word(0, ++seed) % limit; }

/* The rules, a byte at a time. */
static uint32_t list_separators(Text text, CsvSyntax syntax, uint32_t *out) {
    uint32_t count = 0, whole = 0;
    bool inside = false, at_start = true, just_closed = false;
    for (uint32_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        bool toggles = c == syntax.quote && (inside || at_start || just_closed);
        if (c == syntax.escape && (inside || syntax.quote == '\0')) {
            i++;
        } else if (!inside && (c == syntax.delimiter || c == syntax.newline)) {
            out[count++] = i;
            whole = c == syntax.newline ? count : whole;
        }
        just_closed = toggles && inside;
        inside ^= toggles;
        at_start = c == syntax.delimiter || c == syntax.newline || (at_start && c == ' ');
    }
    return whole;
}

Test(csv_kernels, find_the_separators_that_a_bytewise_reader_finds) {
    static const CsvSyntax syntaxes[] = {
        {',', '\n', '"'}, {',', '\n', '"', '\\'}, {',', '\n', '\0', '\\'}, {',', '\n'}};
    char memory[TEXT_MAX + 2 * INPUT_SLACK] = {0}, *bytes = memory + INPUT_SLACK;
    uint32_t expected[TEXT_MAX], found[TEXT_MAX + SEPARATOR_SLACK];
    for (int round = 0; round < ROUNDS; round++) {
        Text text = {bytes, below(TEXT_MAX)};
        for (size_t i = 0; i < TEXT_MAX; i++)
            bytes[i] = ",,\n\"\"\\ abcdefgh"[below(15)];
        for (size_t i = 1; round % 3 == 0 && i < TEXT_MAX; i++) /* Mostly quotes that are in their places. */
            if (bytes[i] == '"' && below(50) != 0)
                bytes[i - 1] = ',';
        CsvSyntax syntax = syntaxes[round % COUNT_OF(syntaxes)];
        uint32_t count = list_separators(text, syntax, expected);
        for (Isa isa = ISA_BASELINE; isa <= isa_detect(); isa++) {
            isa_use(isa);
            size_t breaks, size = csv_kernels()->whole_records(text, syntax, &breaks);
            CsvSeparators listed = csv_kernels()->separators(text, syntax, UINT32_MAX, TEXT_MAX, found);
            cr_assert(listed.count == count && memcmp(found, expected, count * sizeof *found) == 0 &&
                          size == (count == 0 ? 0 : expected[count - 1] + 1),
                      "round %d", round);
        }
    }
}

enum { CELLS = 300, CELL_MAX = 23 };

/* Nearly numbers, each ending in a NUL. `ends` has a place before its first. */
static void make_cells(char *text, uint32_t *ends) {
    ends[-1] = UINT32_MAX;
    bool mostly_small = below(4) == 0;
    for (uint32_t row = 0, at = 0, longest = 2 + (uint32_t)below(CELL_MAX - 1); row < CELLS; row++) {
        bool is_small = mostly_small && below(100) > 0;
        at += is_small ? (uint32_t)snprintf(text + at, CELL_MAX, "%u", (unsigned)(below(10000) >> below(14))) : 0;
        for (size_t i = 0, size = is_small ? 0 : below(mostly_small ? 6 : longest); i < size; i++)
            text[at++] = (char)(below(i == 0 ? 3 : 15) != 0 ? '0' + (int)below(10) : "-..-/:\xb5"[below(7)]);
        ends[row] = at;
        text[at++] = '\0';
    }
}

static bool is_plain_integer(Text cell, int64_t *out) {
    char *end;
    errno = 0;
    *out = strtoll(cell.data, &end, 10);
    text_take(&cell, "-");
    return errno == 0 && cell.size > 0 && end == cell.data + cell.size && (cell.data[0] != '0' || cell.size == 1);
}

static bool is_plain_decimal(Text cell) {
    text_take(&cell, "-");
    size_t whole = strspn(cell.data, "0123456789");
    size_t places = cell.data[whole] == '.' ? strspn(cell.data + whole + 1, "0123456789") : 0;
    return whole > 0 && (cell.data[0] != '0' || whole == 1) && cell.size == whole + (places > 0) + places;
}

Test(csv_kernels, read_numbers_exactly_or_leave_them) {
    char memory[CELLS * CELL_MAX + 2 * INPUT_SLACK] = {0}, *text = memory + INPUT_SLACK, *end;
    uint32_t ends[CELLS + 1], read = 0;
    int64_t integers[CELLS], expected;
    double numbers[CELLS];
    uint16_t misses[CELLS + 1];
    for (int round = 0; round < ROUNDS; round++) {
        make_cells(text, ends + 1);
        CsvCells cells = {text, ends, ends + 1, 1, 1, CELLS};
        isa_use((Isa)below(isa_detect() + 1));
        misses[csv_kernels()->integers(&cells, integers, misses)] = CELLS;
        for (uint32_t row = 0, miss = 0; row < CELLS; row++) {
            Text cell = csv_cell(&cells, row);
            if (is_plain_integer(cell, &expected) ? integers[row] != expected : misses[miss++] != row)
                cr_assert_fail("%s as an integer", cell.data);
        }
        misses[csv_kernels()->doubles(&cells, '.', numbers, misses)] = CELLS;
        for (uint32_t row = 0, miss = 0; row < CELLS; row++) {
            Text cell = csv_cell(&cells, row);
            if (cell.size <= 16 && is_plain_decimal(cell) == (misses[miss] == row))
                cr_assert_fail("%s is wrongly read or left", cell.data);
            if (misses[miss] == row)
                miss++;
            else if (++read > 0 && (numbers[row] != strtod(cell.data, &end) || end != cell.data + cell.size))
                cr_assert_fail("%s as a double", cell.data);
        }
    }
    cr_expect(read > ROUNDS);
}
