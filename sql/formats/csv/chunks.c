#include "sql/formats/csv/chunks.h"

/* A window should stay in the shared cache between being read and being parsed. */
enum { PIECE_SIZE = 512 << 10, PIECES_PER_THREAD = 8, MAX_PIECES = 256 };

typedef struct CsvPiece {
    const char *first, *last, *end; /* After its first line break; after its last record, by the guess; its end. */
    size_t line_breaks;
} CsvPiece;

static const char *after_records(const CsvChunks *self, const char *begin, const char *end, size_t *line_breaks) {
    return begin + csv_kernels()->whole_records((Text){begin, (size_t)(end - begin)}, self->syntax, line_breaks);
}

static void inspect_piece(void *context, size_t index, Text text) {
    CsvChunks *self = context;
    CsvPiece *piece = &self->pieces[index];
    const char *newline = memchr(text.data, self->syntax.newline, text.size);
    *piece = (CsvPiece){.end = text.data + text.size};
    if (newline == NULL)
        return;
    piece->first = newline + 1;
    piece->last = after_records(self, piece->first, piece->end, &piece->line_breaks);
    piece->line_breaks++;
}

static void join_pieces(CsvChunks *self) {
    Text window = input_window(self->input);
    const char *cut = window.data;
    size_t line_breaks = 0, left_over;
    for (CsvPiece *piece = self->pieces; piece < self->pieces + divide_up(window.size, PIECE_SIZE); piece++) {
        if (piece->first == NULL)
            continue;
        bool guessed = after_records(self, cut, piece->first, &left_over) == piece->first;
        const char *next = guessed ? piece->last : after_records(self, cut, piece->end, &left_over);
        if (next > cut)
            self->chunks[self->count++] = (Text){cut, (size_t)(next - cut)};
        cut = next;
        line_breaks += piece->line_breaks;
    }
    after_records(self, cut, window.data + window.size, &left_over);
    self->size = (size_t)(cut - window.data);
    self->line_breaks = line_breaks - left_over;
}

static bool refuse_open_record(const CsvChunks *self, Error *err) {
    if (input_at_end(self->input))
        error_set(err, SQLSTATE_BAD_FILE_FORMAT, "%s",
                  self->syntax.quote != '\0' ? "a quoted field is never closed" : "the last line break is escaped");
    else
        error_set(err, SQLSTATE_LIMIT_EXCEEDED, "the record is longer than %d MB", MAX_LINE_SIZE >> 20);
    if (self->syntax.quote != '\0')
        error_hint(err, "If the file's quotes are ordinary characters, set the option quote to ''.");
    return csv_chunks_blame(self, input_window(self->input).data, "", err);
}

static bool is_filler(const CsvChunks *self, char c) { return (uint8_t)c <= ' ' || c == self->syntax.delimiter; }

/* The chunk's last record that is not blank, if it starts as a row of totals does; else empty text. */
static Text find_totals(const CsvChunks *self, Text chunk) {
    static const char *const words[] = {"total", "totals", "total:", "grand total", "sum"};
    const char *end = chunk.data + chunk.size, *last = end;
    while (last > chunk.data && is_filler(self, last[-1]))
        last--;
    const char *newline = memrchr(chunk.data, self->syntax.newline, (size_t)(last - chunk.data));
    const char *start = newline != NULL ? newline + 1 : chunk.data,
               *delimiter = memchr(start, self->syntax.delimiter, (size_t)(last - start));
    Text word = text_trim((Text){start, delimiter == NULL ? 0 : (size_t)(delimiter - start)});
    size_t line_breaks;
    if (text_take(&word, "\""))
        word.size -= word.size > 0;
    if (!text_is_among(word, words, COUNT_OF(words)) || after_records(self, chunk.data, start, &line_breaks) != start)
        return (Text){0};
    return (Text){start, (size_t)(end - start)};
}

/* A row of totals would double every sum. One with empty fields is no data; of any other there is no telling. */
static bool settle_totals(CsvChunks *self, Error *err) {
    Text *chunk = &self->chunks[self->count - 1], totals = find_totals(self, *chunk);
    const char gap[] = {self->syntax.delimiter, self->syntax.delimiter, '\0'};
    if (totals.size == 0 || (totals.size == self->size && !input_at_end(self->input)))
        return true;
    chunk->size -= totals.size;
    if (!input_at_end(self->input)) { /* It waits for the next window, which shows whether it is the last. */
        size_t line_breaks;
        after_records(self, totals.data, totals.data + totals.size, &line_breaks);
        self->size -= totals.size;
        self->line_breaks -= line_breaks;
        return true;
    }
    const char *newline = memchr(totals.data, self->syntax.newline, totals.size);
    if ((self->skipped_totals =
             self->totals == TOTALS_SKIP || text_holds((Text){totals.data, (size_t)(newline - totals.data)}, gap)))
        return true;
    error_set(err, SQLSTATE_BAD_FILE_FORMAT, "the last row is ambiguous: it may hold the totals of the others");
    error_hint(err, "Set the option totals to 'skip' or 'keep'.");
    return csv_chunks_blame(self, totals.data, "", err);
}

bool csv_chunks_refuse_end(const CsvChunks *self, const char *place, Error *err) {
    error_set(err, SQLSTATE_BAD_FILE_FORMAT, "the data goes on after its end marker, \\.");
    error_hint(err, "Remove that line. If it is a value, quote it in CSV, or double its backslash in the text format.");
    return csv_chunks_blame(self, place, "", err);
}

/* Leaves out a last line of \. and the space after it. One that rows follow is for the records to find. */
static bool settle_end(CsvChunks *self, Error *err) {
    const char *window = input_window(self->input).data;
    Text data = text_trim((Text){window, self->size});
    if (self->ended && data.size > 0)
        return csv_chunks_refuse_end(self, data.data, err);
    const char *end = self->ended ? window : data.data + data.size - MIN(data.size, 2);
    self->ended |= data.size >= 2 && memcmp(end, "\\.", 2) == 0 && (end == window || end[-1] == self->syntax.newline);
    for (Text *chunk = self->chunks; self->ended && chunk < self->chunks + self->count; chunk++)
        chunk->size = end > chunk->data ? MIN(chunk->size, (size_t)(end - chunk->data)) : 0;
    return true;
}

bool csv_chunks_next(CsvChunks *self, Error *err) {
    Budget *budget = self->session->budget;
    input_consume(self->input, self->size);
    self->line += self->line_breaks;
    self->count = self->size = self->line_breaks = 0;
    if (self->piece_count == 0)
        self->piece_count = MIN(pool_size(self->session->pool) * PIECES_PER_THREAD, (size_t)MAX_PIECES);
    for (;;) {
        size_t room = MAX(self->piece_count, input_window(self->input).size / PIECE_SIZE) + 1;
        if (!ARRAY_RESERVE(budget, self->pieces, self->piece_room, room, err) ||
            !ARRAY_RESERVE(budget, self->chunks, self->chunk_room, room, err) ||
            !input_fill_pieces(self->input, self->piece_count, PIECE_SIZE, inspect_piece, self, err))
            return false;
        join_pieces(self);
        size_t size = input_window(self->input).size;
        if (self->count > 0)
            return (!self->has_end_marker || settle_end(self, err)) &&
                   (self->totals == TOTALS_KEEP || settle_totals(self, err));
        if (size == 0 && input_at_end(self->input))
            return true;
        if (input_at_end(self->input) || size >= MAX_LINE_SIZE)
            return refuse_open_record(self, err);
        if (size >= self->piece_count * PIECE_SIZE)
            self->piece_count *= 2;
    }
}

void csv_chunks_reset(CsvChunks *self) {
    memory_free(self->pieces);
    memory_free(self->chunks);
    *self = (CsvChunks){0};
}

bool csv_chunks_blame(const CsvChunks *self, const char *place, const char *detail, Error *err) {
    size_t line_breaks;
    after_records(self, input_window(self->input).data, place, &line_breaks);
    return error_prefix(err, "%s, line %llu%s", input_name(self->input), (unsigned long long)self->line + line_breaks,
                        detail);
}
