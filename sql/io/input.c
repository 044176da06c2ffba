#include "sql/io/input.h"
#include "sql/io/compression.h"
#include "sql/io/foreign.h"
#include "sql/io/raw_input.h"

struct Input {
    RawInput raw;
    bool at_end, cut;
    char newline;
    uint64_t line;

    char *memory; /* The window lies INPUT_SLACK + `begin` bytes into this. */
    size_t capacity, begin, size;

    Decompressor *decompressor; /* Or NULL. */
    char *packed;
    Text unread; /* What the decompressor has yet to see of `packed`. */
};

static char *window_start(const Input *input) { return input->memory + INPUT_SLACK + input->begin; }

const char *input_name(const Input *input) { return input->raw.file->name; }
Text input_window(const Input *input) { return (Text){window_start(input), input->size}; }
bool input_at_end(const Input *input) { return input->at_end; }
bool input_was_cut(const Input *input) { return input->cut; }
char input_newline(const Input *input) { return input->newline; }

void input_consume(Input *input, size_t size) {
    input->begin += size;
    input->size -= size;
}

/* A `*size` of 0 is the end. */
static bool read_text(Input *input, char *out, size_t room, size_t *size, Error *err) {
    if (input->decompressor == NULL)
        return raw_read(&input->raw, out, room, size, err);
    for (;;) {
        if (!cancel_check(input->raw.session->cancel, err))
            return false;
        if (!decompress(input->decompressor, &input->unread, out, room, size, err))
            return error_prefix(err, "%s", input->raw.file->name);
        if (*size > 0)
            return true;
        if (input->unread.size > 0)
            continue;
        input->unread.data = input->packed;
        if (!raw_read(&input->raw, input->packed, READ_SIZE, &input->unread.size, err))
            return false;
        if (input->unread.size == 0)
            return decompressor_is_complete(input->decompressor) ||
                   error_set(err, SQLSTATE_BAD_FILE_FORMAT, "%s: the compressed data is cut short",
                             input->raw.file->name);
    }
}

/* Moves the window to the front, with room for it to grow to `size` and gain a line break. */
static bool make_room(Input *input, size_t size, Error *err) {
    if (input->begin > 0)
        memmove(input->memory + INPUT_SLACK, window_start(input), input->size);
    input->begin = 0;
    if (!ARRAY_RESERVE(input->raw.session->budget, input->memory, input->capacity, size + 2 * (size_t)INPUT_SLACK + 1,
                       err))
        return false;
    memset(input->memory, 0, INPUT_SLACK);
    return true;
}

static bool read_until(Input *input, size_t size, Error *err) {
    while (input->size < size && !input->at_end) {
        size_t room = MIN(size - input->size, MAX(input->size, (size_t)READ_SIZE)), got;
        if (!make_room(input, input->size + room, err) ||
            !read_text(input, window_start(input) + input->size, room, &got, err))
            return false;
        input->size += got;
        input->at_end = got == 0;
    }
    return true;
}

static void end_last_line(Input *input) {
    char *end = window_start(input) + input->size;
    memset(end, 0, INPUT_SLACK);
    if (input->at_end && input->size > 0 && end[-1] != input->newline) {
        *end = input->newline;
        input->size++;
        input->cut = true;
    }
}

bool input_fill(Input *input, size_t size, Error *err) {
    if (input->at_end)
        return true;
    if (!read_until(input, size, err))
        return false;
    end_last_line(input);
    return true;
}

typedef struct {
    const Input *input;
    size_t filled, piece_size; /* The window's first `filled` bytes are already there. */
    PieceInspector *inspect;
    void *context;
} PieceJob;

static bool read_piece(void *context, size_t index, size_t worker, Error *err) {
    const PieceJob *job = context;
    const Input *input = job->input;
    size_t begin = index * job->piece_size, end = MIN(begin + job->piece_size, input->size);
    for (size_t at = MAX(begin, job->filled), got; at < end; at += got) {
        if (!raw_read_at(&input->raw, input->raw.offset + at - job->filled, window_start(input) + at, end - at, &got,
                         err))
            return false;
        if (got == 0)
            return error_set(err, SQLSTATE_IO_ERROR, "\"%s\" shrank while it was being read", input->raw.file->name);
    }
    if (job->inspect != NULL)
        job->inspect(job->context, index, (Text){window_start(input) + begin, end - begin});
    return true;
}

bool input_fill_pieces(Input *input, size_t count, size_t piece_size, PieceInspector *inspect, void *context,
                       Error *err) {
    size_t wanted = count * piece_size, direct = 0;
    if (input->raw.seekable && input->decompressor == NULL && !input->at_end &&
        input->raw.file->size > input->raw.offset && wanted > input->size)
        direct = MIN(wanted - input->size, input->raw.file->size - input->raw.offset);
    if (!(direct > 0 ? make_room(input, input->size + direct, err) : input_fill(input, wanted, err)))
        return false;
    PieceJob job = {input, input->size, piece_size, inspect, context};
    input->size += direct;
    if (!pool_run(input->raw.session->pool, divide_up(input->size, piece_size), read_piece, &job, err))
        return false;
    input->raw.offset += direct;
    progress_advance(input->raw.session->progress, direct);
    return cancel_check(input->raw.session->cancel, err);
}

bool input_line(Input *input, Text *line, Error *err) {
    const char *end;
    input->line++;
    while ((end = memchr(window_start(input), input->newline, input->size)) == NULL) {
        *line = (Text){0};
        if (input->at_end)
            return true;
        if (input->size >= MAX_LINE_SIZE) {
            error_set(err, SQLSTATE_LIMIT_EXCEEDED, "the line is longer than %d MB", MAX_LINE_SIZE >> 20);
            return input_blame_line(input, err);
        }
        if (!input_fill(input, MIN(MAX(input->size * 2, (size_t)INPUT_HEAD), (size_t)MAX_LINE_SIZE), err))
            return false;
    }
    *line = (Text){window_start(input), (size_t)(end - window_start(input))};
    input_consume(input, line->size + 1);
    line->size -= line->size > 0 && end[-1] == '\r';
    return true;
}

bool input_blame_line(const Input *input, Error *err) {
    return error_prefix(err, "%s, line %llu", input->raw.file->name, (unsigned long long)input->line);
}

static bool start_decompressing(Input *input, Compression compression, Error *err) {
    Budget *budget = input->raw.session->budget;
    if ((input->packed = memory_alloc(budget, READ_SIZE, err)) == NULL ||
        (input->decompressor = decompressor_create(compression, budget, err)) == NULL)
        return false;
    input->unread = (Text){memcpy(input->packed, window_start(input), input->size), input->size};
    input->size = 0;
    input->at_end = false;
    return true;
}

static bool read_head(Input *input, Error *err) {
    if (!read_until(input, COMPRESSION_MAGIC_SIZE, err))
        return false;
    Compression compression = compression_of_data(input_window(input));
    if ((compression != COMPRESSION_NONE && !start_decompressing(input, compression, err)) ||
        !read_until(input, INPUT_HEAD, err) || !refuse_binary_data(input_window(input), input_name(input), err))
        return false;
    if (text_starts(input_window(input), "\xef\xbb\xbf"))
        input_consume(input, 3);
    const char *feed = memchr(window_start(input), '\n', input->size);
    input->newline = feed == NULL && memchr(window_start(input), '\r', input->size) != NULL ? '\r' : '\n';
    end_last_line(input);
    return true;
}

Input *input_open(const Session *session, const File *file, Error *err) {
    Input *input = memory_zeroed(session->budget, 1, sizeof *input, err);
    if (input != NULL && !(raw_open(&input->raw, session, file, err) && read_head(input, err))) {
        input_close(input);
        return NULL;
    }
    return input;
}

void input_close(Input *input) {
    if (input == NULL)
        return;
    raw_close(&input->raw);
    decompressor_destroy(input->decompressor);
    memory_free(input->packed);
    memory_free(input->memory);
    memory_free(input);
}
