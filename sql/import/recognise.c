/* Tells which format a file has, from its text. */
#include "sql/import/digest_kernels.h"
#include "sql/import/importer.h"
#include <stdio.h>

static void store_digest(XXH128_hash_t hash, Fingerprint *out) {
    snprintf(out->digest, sizeof out->digest, "%016llx%016llx", (unsigned long long)hash.high64,
             (unsigned long long)hash.low64);
}

typedef struct {
    XXH3_state_t digest;
    const Input *input;
    size_t new_size; /* The rest of the window starts the next one too, in case a proof lies across the two. */
    const FileReader *proven;
} Survey;

enum { TASK_DIGEST, TASK_PROVE, SURVEY_TASKS };

static bool survey_window(void *context, size_t task, size_t worker, Error *err) {
    Survey *survey = context;
    const Input *input = survey->input;
    const FileReader *reader;
    if (task == TASK_DIGEST)
        digest_kernels()->update(&survey->digest, input_window(input).data, survey->new_size);
    for (size_t i = 0; task == TASK_PROVE && survey->proven == NULL && (reader = file_reader_at(i)) != NULL; i++)
        if (reader->is_proven_by != NULL &&
            reader->is_proven_by(input_window(input), input_at_end(input), input_newline(input)))
            survey->proven = reader;
    return true;
}

static bool read_fingerprint(Input *input, Pool *pool, Fingerprint *out, Error *err) {
    enum { OVERLAP = 4096, PIECES = 8, PIECE_SIZE = INPUT_HEAD };
    Survey survey = {.input = input};
    XXH3_128bits_reset(&survey.digest);
    for (bool last = false; !last; input_consume(input, survey.new_size)) {
        if (!input_fill_pieces(input, PIECES, PIECE_SIZE, NULL, NULL, err))
            return false;
        size_t size = input_window(input).size;
        last = input_at_end(input);
        survey.new_size = last ? size : size - MIN(size, (size_t)OVERLAP);
        if (!pool_run(size > PIECE_SIZE ? pool : NULL, SURVEY_TASKS, survey_window, &survey, err))
            return false;
    }
    store_digest(XXH3_128bits_digest(&survey.digest), out);
    out->proven = survey.proven;
    return true;
}

bool import_fingerprint(Importer *self, Error *err) {
    const Session *session = self->import->session;
    bool ok = (self->prints = ARENA_ARRAY(self->arena, Fingerprint, self->files.count, err)) != NULL;
    progress_expect(session->progress, self->files.size);
    for (uint32_t i = 0; ok && i < self->files.count; i++) {
        Input *input = input_open(session, &self->files.items[i], err);
        ok = input != NULL && read_fingerprint(input, session->pool, &self->prints[i], err);
        input_close(input);
    }
    return ok;
}

/* The only reader that has this option about syntax, as CSV has `delimiter`; or NULL. */
static const FileReader *reader_with_option(const FileOption *option) {
    const FileReader *found = NULL, *reader;
    size_t count = 0;
    for (size_t i = 0; (reader = file_reader_at(i)) != NULL; i++)
        if (options_check((FileOptions){option, 1}, reader->options, NULL, &(Error){0}) && count++ == 0)
            found = reader;
    return count == 1 ? found : NULL;
}

static bool find_best_fit(Importer *self, Error *err) {
    ReadRequest request = importer_request(self);
    const FileReader *reader;
    Fit best = FIT_NONE;
    for (size_t i = 0; best != FIT_CERTAIN && (reader = file_reader_at(i)) != NULL; i++) {
        Fit fit = FIT_NONE;
        Input *input = input_open(request.session, request.files.items, err);
        bool ok = input != NULL && reader->recognise(&request, input, &fit, err);
        input_close(input);
        if (!ok && !error_is_about_data(err))
            return false;
        error_clear(err);
        self->reader = fit > best || i == 0 ? reader : self->reader;
        best = MAX(best, fit);
    }
    return true;
}

/* Two hosts may well send the same text, and it is no repeat. */
void import_add_host_to_digests(Importer *self) {
    const char *host = self->recording.host;
    for (Fingerprint *print = self->prints; print < self->prints + self->files.count; print++)
        store_digest(XXH3_128bits_withSeed(print->digest, DIGEST_SIZE, XXH3_64bits(host, strlen(host))), print);
}

bool import_recognise(Importer *self, Error *err) {
    FileOptions options = self->import->options;
    const FileFormat *named;
    if (!file_format_option(options, false, &named, err))
        return false;
    self->reader = named != NULL ? named->reader : NULL;
    for (uint32_t i = 0; self->reader == NULL && i < options.count; i++)
        self->reader = reader_with_option(&options.items[i]);
    self->reader = self->reader != NULL ? self->reader : self->prints[0].proven;
    return self->reader != NULL || find_best_fit(self, err);
}
