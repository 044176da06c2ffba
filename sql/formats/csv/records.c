#include "sql/formats/csv/records.h"
#include "storage/base/mask.h"

enum { SPARE_FIELDS = 20000 }; /* Spreadsheets can pad a record with as many empty fields as they have columns. */

bool csv_records_init(CsvRecords *self, const CsvDialect *dialect, Text chunk, Arena *arena, Error *err) {
    uint32_t room = (uint32_t)MIN((size_t)dialect->width * BATCH_ROWS + SPARE_FIELDS, chunk.size + 1);
    uint32_t *memory = arena_alloc(arena, (2 * BATCH_ROWS + room + SEPARATOR_SLACK) * sizeof *memory, err);
    if (memory == NULL)
        return false;
    *self = (CsvRecords){dialect, chunk, .starts = memory, .room = room};
    self->ends = self->starts + BATCH_ROWS;
    self->separators = self->ends + BATCH_ROWS;
    return true;
}

static uint32_t without_return(const char *text, uint32_t start, uint32_t end) {
    return end - (end > start && text[end - 1] == '\r');
}

static bool is_header(const CsvDialect *dialect, Text record) {
    text_take(&record, "\xef\xbb\xbf");
    return dialect->header.size > 0 && text_equal(text_trim(record), dialect->header);
}

/* The usual case: every record has the right width, and none is the header or starts as a blank one would. */
static bool take_regular(CsvRecords *self, CsvSeparators found) {
    const char *text = self->text, newline = self->dialect->syntax.newline, delimiter = self->dialect->syntax.delimiter;
    size_t width = self->dialect->width;
    if (found.count != found.records * width)
        return false;
    const uint32_t *last = self->separators + width - 1;
    char initial = (char)(self->dialect->header.size > 0 ? self->dialect->header.data[0] : '\0');
    uint32_t *starts = self->starts, *ends = self->ends, start = 0;
    for (size_t row = 0; row < found.records; row++) {
        uint32_t end = last[row * width];
        if (UNLIKELY(text[end] != newline || (uint8_t)text[start] <= ' ' || text[start] == delimiter ||
                     text[start] == '\\'))
            return false;
        if (UNLIKELY(text[start] == initial || text[start] == '\xef') &&
            is_header(self->dialect, (Text){text + start, end - start}))
            return false;
        starts[row] = start - 1;
        ends[row] = end - (text[end - 1] == '\r');
        start = end + 1;
    }
    self->rows = found.records;
    return true;
}

static bool is_blank(const CsvDialect *dialect, Text text) {
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] != dialect->syntax.delimiter && text.data[i] != ' ' && text.data[i] != '\t')
            return false;
    return true;
}

static bool is_row(CsvRecords *self, Text record, uint32_t width) {
    const CsvDialect *dialect = self->dialect;
    if (is_header(dialect, record))
        return false;
    if (!is_blank(dialect, record))
        return true;
    self->null_rows += width == dialect->width && !dialect->keeps_null_rows;
    return width == dialect->width && dialect->keeps_null_rows;
}

/* Drops blank records and empty fields past the last column, and packs the separators of the rest together. */
static void take_irregular(CsvRecords *self, CsvSeparators found) {
    const CsvDialect *dialect = self->dialect;
    uint32_t *separators = self->separators, start = 0, wanted = dialect->width;
    for (uint32_t first = 0, width; first < found.count; first += width) {
        for (width = 1; self->text[separators[first + width - 1]] != dialect->syntax.newline;)
            width++;
        uint32_t next = separators[first + width - 1] + 1, end = without_return(self->text, start, next - 1);
        if (is_row(self, (Text){self->text + start, end - start}, width)) {
            uint32_t cut = width > wanted ? separators[first + wanted - 1] : end;
            self->is_end_marker = dialect->has_end_marker && text_is((Text){self->text + start, end - start}, "\\.");
            if (self->is_end_marker || width < wanted || !is_blank(dialect, (Text){self->text + cut, end - cut}) ||
                (width > wanted && dialect->backslashes)) {
                self->bad_record = self->text + start;
                self->bad_width = width;
                return;
            }
            memmove(separators + (size_t)self->rows * wanted, separators + first, wanted * sizeof *separators);
            self->starts[self->rows] = start - 1;
            self->ends[self->rows++] = cut;
        }
        start = next;
    }
}

bool csv_records_next(CsvRecords *self) {
    if (self->rest.size == 0 || self->bad_record != NULL)
        return false;
    CsvSeparators found =
        csv_kernels()->separators(self->rest, self->dialect->syntax, BATCH_ROWS, self->room, self->separators);
    self->text = self->rest.data;
    self->ascii = found.ascii;
    self->rows = 0;
    if (found.count == 0) {
        self->bad_record = self->text;
        return true;
    }
    self->rest = text_from(self->rest, self->separators[found.count - 1] + 1);
    if (!take_regular(self, found))
        take_irregular(self, found);
    return true;
}

CsvCells csv_records_column(const CsvRecords *self, uint32_t column) {
    uint32_t width = self->dialect->width;
    bool first = column == 0, last = column + 1 == width;
    return (CsvCells){.text = self->text,
                      .before = first ? self->starts : self->separators + column - 1,
                      .after = last ? self->ends : self->separators + column,
                      .before_step = first ? 1 : width,
                      .after_step = last ? 1 : width,
                      .rows = self->rows};
}

static int hex_value(char c) {
    return ascii_is_digit(c) ? c - '0' : (c | ' ') >= 'a' && (c | ' ') <= 'f' ? (c | ' ') - 'a' + 10 : 16;
}

/* Reads what follows a backslash at `*at`, and leaves that on its last byte. */
static char take_escape(Text cell, size_t *at) {
    static const char letters[] = "btnvfr";
    char c = cell.data[++*at];
    bool hex = c == 'x' && *at + 1 < cell.size && hex_value(cell.data[*at + 1]) < 16;
    if (!hex && (c < '0' || c > '7')) {
        const char *letter = c == '\0' ? NULL : strchr(letters, c);
        return (char)(letter == NULL ? c : '\b' + (letter - letters));
    }
    int base = hex ? 16 : 8, value = hex ? 0 : c - '0';
    for (int i = 0; i < 2 && *at + 1 < cell.size && hex_value(cell.data[*at + 1]) < base; i++)
        value = value * base + hex_value(cell.data[++*at]);
    return (char)value;
}

static bool unescape(Text cell, Arena *arena, Text *out, Error *err) {
    char *text = arena_alloc(arena, cell.size, err);
    if (text == NULL)
        return false;
    size_t size = 0;
    for (size_t at = 0; at < cell.size; at++)
        text[size++] = (char)(cell.data[at] == '\\' && at + 1 < cell.size ? take_escape(cell, &at) : cell.data[at]);
    *out = (Text){text, size};
    return true;
}

static bool unquote(CsvSyntax syntax, Text cell, Arena *arena, Text *out, Error *err) {
    const char *closing = memchr(cell.data + 1, syntax.quote, cell.size - 1);
    if (closing == cell.data + cell.size - 1 && syntax.escape == '\0') {
        *out = (Text){cell.data + 1, cell.size - 2};
        return true;
    }
    char *text = arena_alloc(arena, cell.size, err);
    if (text == NULL)
        return false;
    size_t size = 0, at = 1;
    for (; at + 1 < cell.size; at++) {
        char c = cell.data[at], next = cell.data[at + 1];
        if (c == syntax.quote && next != syntax.quote)
            break;
        at += c == syntax.quote || (c == syntax.escape && c != '\0' && (next == syntax.quote || next == c));
        text[size++] = cell.data[at];
    }
    *out = (Text){text, size};
    if (at + 1 == cell.size && cell.data[at] == syntax.quote)
        return true;
    error_set(err, SQLSTATE_BAD_FILE_FORMAT, "text follows the closing quote in %.*s", TEXT_ARGS(cell));
    return error_hint(err, "Double the quotes within a field, or set the option escape, or set quote to ''.");
}

bool csv_cell_text(const CsvDialect *dialect, Text cell, Arena *arena, Text *out, bool *null, Error *err) {
    Text trimmed = text_trim(cell);
    *out = dialect->backslashes ? cell : trimmed;
    *null = text_equal(*out, dialect->null) || text_equal(cell, dialect->null);
    if (*null || trimmed.size == 0)
        return true;
    if (dialect->backslashes)
        return memchr(cell.data, '\\', cell.size) == NULL || unescape(cell, arena, out, err);
    return trimmed.data[0] != dialect->syntax.quote || dialect->syntax.quote == '\0' ||
           unquote(dialect->syntax, trimmed, arena, out, err);
}
