/* The statement's thread gives the reader one line after another. Once a run with intervals is under way, all threads
 * look through a window of the file for intervals that fit its pattern, and only the lines between those are left. */
#include "sql/formats/perf/perf.h"
#include "sql/formats/perf/batches.h"
#include "sql/formats/samples_table.h"
#include "sql/session/optimizations.h"

/* read_perf has the columns of the samples table from this one on. */
enum { FIRST_PRINTED = SAMPLES_FILE };

enum { SAMPLES_PER_WAVE = 32 * BATCH_ROWS, USUAL_LINE_SIZE = 70, FIRST_TRY_SIZE = 64 << 10 };
/* A window should stay in the shared cache, yet hold enough intervals to give each series a run of rows. */
enum { PIECE_SIZE = 256 << 10, PIECES_PER_THREAD = 8, INTERVALS_PER_PIECE = 4, LARGEST_WINDOW = 16 << 20 };
enum { MAX_PIECES = LARGEST_WINDOW / PIECE_SIZE };
_Static_assert((int)STENCIL_SLACK <= INPUT_SLACK, "stencils load whole words");

typedef struct {
    PerfOutput output;
    const FileSource *source;
    Input *input;
    PerfReader *reader;

    PerfPattern pattern;
    Arena pattern_arena;
    size_t piece_size;
    Arena arenas[MAX_PIECES]; /* For each piece of the window, as is what was found. */
    PerfIntervals found[MAX_PIECES];
} PerfRun;

static bool name_file(const PerfRun *run, Error *err) {
    Error cause = *err;
    if (!text_starts(text_of(cause.message), "line "))
        return error_prefix(err, "%s", run->output.file->name);
    error_set(err, cause.sqlstate, "%s, %s", run->output.file->name, cause.message);
    return error_hint(err, "%s", cause.hint);
}

static bool emit_ready(const PerfRun *run, size_t least, Error *err) {
    size_t count;
    const PerfSample *samples = perf_reader_ready(run->reader, &count);
    if (count < least)
        return true;
    bool ok = perf_emit_samples(&run->output, samples, count, err);
    perf_reader_drop_ready(run->reader);
    return ok;
}

/* At the end, `line->data` is NULL. */
static bool read_line(const PerfRun *run, Text *line, Error *err) {
    if (!input_line(run->input, line, err))
        return false;
    bool cut = input_was_cut(run->input) && input_window(run->input).size == 0;
    if (!(line->data == NULL ? perf_reader_finish(run->reader, err) : perf_reader_add(run->reader, *line, cut, err)))
        return name_file(run, err);
    return emit_ready(run, line->data == NULL ? 1 : SAMPLES_PER_WAVE, err);
}

static bool fill_window(PerfRun *run, Error *err) {
    const Session *session = run->source->request.session;
    size_t size = MAX(threshold(session, PIECE_SIZE, 1 << 10), INTERVALS_PER_PIECE * run->pattern.interval_size);
    run->piece_size = MIN(size, (size_t)LARGEST_WINDOW / PIECES_PER_THREAD);
    size_t count = MIN(pool_size(session->pool) * PIECES_PER_THREAD, LARGEST_WINDOW / MAX(run->piece_size, PIECE_SIZE));
    return input_fill_pieces(run->input, count, run->piece_size, NULL, NULL, err);
}

static bool search_piece(void *context, size_t index, size_t worker, Error *err) {
    PerfRun *run = context;
    Text window = input_window(run->input);
    Arena arena = run->arenas[index]; /* A copy, since neighbours share cache lines. */
    PerfIntervals found;
    arena_rewind(&arena, (ArenaMark){0});
    bool ok = perf_pattern_read(&run->pattern, window, perf_reader_time(run->reader), index * run->piece_size,
                                MIN((index + 1) * run->piece_size, window.size), &arena, &found, err);
    run->arenas[index] = arena;
    run->found[index] = found;
    return ok;
}

/* The list lies in the first piece's arena. */
static bool find_intervals(PerfRun *run, PerfIntervals *out, Error *err) {
    size_t pieces = MIN(divide_up(input_window(run->input).size, run->piece_size), (size_t)MAX_PIECES);
    *out = (PerfIntervals){0};
    if (!pool_run(run->output.op->query->pool, pieces, search_piece, run, err))
        return false;
    for (const PerfIntervals *found = run->found; found < run->found + pieces; found++)
        for (size_t i = 0; i < found->count; i++)
            if (!ARENA_PUSH(run->arenas, out->items, out->count, found->items[i], err))
                return false;
    return true;
}

/* Reads up to the end of the last of the intervals. `*taken_size` grows by the bytes that needed no look at their
 * lines. */
static bool take_intervals(PerfRun *run, PerfIntervals found, size_t *taken_size, Error *err) {
    for (size_t i = 0, taken; i < found.count && operator_is_wanted(run->output.op); i += MAX(taken, 1)) {
        PerfInterval *first = &found.items[i];
        for (Text line; input_window(run->input).data < first->text.data;)
            if (!read_line(run, &line, err))
                return false;
        taken = 0;
        if (input_window(run->input).data == first->text.data &&
            !perf_reader_take(run->reader, &run->pattern, first, found.count - i, &taken, err))
            return false;
        if (taken == 0)
            continue;
        size_t size = (size_t)(first[taken - 1].text.data + first[taken - 1].text.size - first->text.data);
        input_consume(run->input, size);
        *taken_size += size;
        if (!emit_ready(run, 1, err) || !perf_emit_intervals(&run->output, &run->pattern, first, taken, err))
            return false;
    }
    return true;
}

/* Learns a pattern, and reads windows for as long as a fair part of each fits it. `*paid` tells whether any did. */
static bool read_windows(PerfRun *run, bool *paid, Error *err) {
    arena_reset(&run->pattern_arena);
    *paid = false;
    if (!fill_window(run, err) || !perf_reader_learn(run->reader, input_window(run->input), input_newline(run->input),
                                                     &run->pattern_arena, &run->pattern, err))
        return false;
    for (bool pays = run->pattern.count > 0; pays && operator_is_wanted(run->output.op); *paid |= pays) {
        PerfIntervals found;
        size_t taken_size = 0;
        if (!fill_window(run, err))
            return false;
        size_t size = MIN(input_window(run->input).size, MAX_PIECES * run->piece_size);
        if (!find_intervals(run, &found, err) || !take_intervals(run, found, &taken_size, err))
            return false;
        pays = taken_size > size / 4 && use_optimization(run->source->request.session, OPTIMIZE_PERF_PATTERNS);
    }
    return true;
}

/* After each pattern that did not pay, it reads twice as far by lines before it tries another. */
static bool read_all(PerfRun *run, Error *err) {
    const Session *session = run->source->request.session;
    bool may_try = optimization_enabled(session, OPTIMIZE_PERF_PATTERNS), paid;
    size_t first_wait = threshold(session, FIRST_TRY_SIZE, 1), wait = first_wait, waited = 0;
    for (Text line = text_of(""); line.data != NULL && operator_is_wanted(run->output.op); waited += line.size + 1) {
        if (may_try && waited >= wait && perf_reader_is_steady(run->reader)) {
            if (!read_windows(run, &paid, err))
                return false;
            wait = paid ? first_wait : 2 * waited;
            waited = 0;
        }
        if (!read_line(run, &line, err))
            return false;
    }
    return true;
}

static bool note_runs(const PerfRun *run, Error *err) {
    enum { KILLED_BY = 128 }; /* As a shell reports a signal. */
    const ReadRequest *request = &run->source->request;
    FileRuns *notes = request->recording->runs;
    const PerfCommand *commands;
    size_t count, next = 0;
    uint32_t runs = perf_reader_runs(run->reader, &commands, &count);
    notes->source = "perf";
    for (uint32_t number = 1; number <= runs; number++) {
        FileRun note = {run->output.file->name, number, .exit_status = -1};
        for (; next < count && commands[next].run == number; next++) {
            note.exit_status = commands[next].signal != 0 ? KILLED_BY + commands[next].signal : -1;
            if ((note.command = arena_string(request->arena, commands[next].command, err)) == NULL)
                return false;
        }
        if (!ARENA_PUSH(request->arena, notes->items, notes->count, note, err))
            return false;
    }
    return true;
}

static bool read_file(FileSource *source, const File *file, Input *input, Operator *op, Error *err) {
    PerfOptions options = {&source->undated_start, .interpret = source->request.recording != NULL};
    if (!option_time_zone(source->request.options, &options.zone, err))
        return false;
    PerfRun run = {{op, source->request.recording, file},
                   source,
                   input,
                   perf_reader_create(options, &op->budget, err),
                   .pattern_arena.budget = &op->budget};
    for (size_t i = 0; i < MAX_PIECES; i++)
        run.arenas[i].budget = &op->budget;
    bool ok = run.reader != NULL && read_all(&run, err) && (!options.interpret || note_runs(&run, err));
    for (size_t i = 0; i < MAX_PIECES; i++)
        arena_reset(&run.arenas[i]);
    arena_reset(&run.pattern_arena);
    perf_reader_destroy(run.reader);
    return ok;
}

Source *perf_open(const ReadRequest *request, Error *err) {
    uint32_t first = request->recording != NULL ? 0 : FIRST_PRINTED;
    Source source = {"read_perf", samples_fields + first, SAMPLES_COLUMNS - first};
    return file_source_create((FileSource){source, *request, read_file}, USUAL_LINE_SIZE, err);
}
