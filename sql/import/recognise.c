/* Tells which format a file has, from its text. */
#include "sql/import/importer.h"
#include <stdio.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

static void store_digest(XXH128_hash_t hash, Fingerprint *out) {
    snprintf(out->digest, sizeof out->digest, "%016llx%016llx", (unsigned long long)hash.high64,
             (unsigned long long)hash.low64);
}

/* Each window begins with the end of the one before, in case what proves a format lies across the two. */
static bool read_fingerprint(Input *input, Fingerprint *out, Error *err) {
    enum { OVERLAP = 4096 };
    const FileReader *reader;
    XXH3_state_t state;
    XXH3_128bits_reset(&state);
    for (bool last = false; !last;) {
        if (!input_fill(input, INPUT_HEAD, err))
            return false;
        Text window = input_window(input);
        last = input_at_end(input);
        for (size_t i = 0; out->proven == NULL && (reader = file_reader_at(i)) != NULL; i++)
            if (reader->is_proven_by != NULL && reader->is_proven_by(window, last, input_newline(input)))
                out->proven = reader;
        XXH3_128bits_update(&state, window.data, window.size - (last ? 0 : OVERLAP));
        input_consume(input, window.size - (last ? 0 : OVERLAP));
    }
    store_digest(XXH3_128bits_digest(&state), out);
    return true;
}

bool import_fingerprint(Importer *self, Error *err) {
    const Session *session = self->import->session;
    bool ok = (self->prints = ARENA_ARRAY(self->arena, Fingerprint, self->files.count, err)) != NULL;
    progress_expect(session->progress, self->files.size);
    for (uint32_t i = 0; ok && i < self->files.count; i++) {
        Input *input = input_open(session, &self->files.items[i], err);
        ok = input != NULL && read_fingerprint(input, &self->prints[i], err);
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
