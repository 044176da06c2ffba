/* A remote write 1.0 request, as Prometheus' prompb.WriteRequest lays it out once it is decompressed:
 *
 *     WriteRequest  1 TimeSeries...                 3 metadata, ignored
 *     TimeSeries    1 Label...   2 Sample...        3 exemplars, ignored   4 native histograms, refused
 *     Label         1 name       2 value
 *     Sample        1 value      2 milliseconds */
#pragma once
#include "server/remote_write/series_cache.h"
#include "sql/formats/prometheus/line.h"
#include "storage/base/arena.h"

enum { MAX_LABELS = MAX_PLAIN_LABELS, MAX_LABELS_SIZE = 16 << 10 };

typedef struct {
    int64_t time;
    double value;
    uint32_t series; /* Its place in the request's list; or, if the request was recognised, its id in the table. */
    enum { SAMPLE_SCRAPED, SAMPLE_STALE, SAMPLE_ZERO /* Where a counter was created. */ } kind;
} RemoteSample;

/* Labels are spelt as in a scrape that was imported. */
typedef struct {
    Text name, labels;
    Text sent; /* All its labels, as the message has them. Empty if they cannot be cached. */
} RemoteSeries;

/* Start from `(WriteRequest){{budget}}`. */
typedef struct {
    Arena arena;
    RemoteSeries *series;
    RemoteSample *samples;
    size_t series_count, series_capacity, sample_count, sample_capacity;
    uint64_t numbering; /* If it was recognised: that of the ids. Otherwise 0. */
    uint64_t invalid;   /* Samples that were left out. */
    Error first_invalid;
} WriteRequest;

/* It fails only if the bytes are no such message, or for want of memory. Names borrow from `message`. */
MUST_USE bool write_request_decode(WriteRequest *request, Text message, Error *err);
/* The fast path, `known_series`: for a message that has only valid samples, all of series that the cache knows. It
 * lists no series. For any other it gives false, and leaves the request empty. */
bool write_request_recognise(WriteRequest *request, Text message, SeriesCache *cache);
void write_request_free(WriteRequest *request);
