#include "server/remote_write/request.h"
#include "sql/formats/prometheus/created.h"
#include "sql/formats/prometheus/line.h"
#include "storage/base/calendar.h"
#include "storage/base/hash.h"
#include "storage/base/text_scan.h"
#include <stdlib.h>

/* Protocol Buffers */

enum { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2, WIRE_FIXED32 = 5 };
#define TAG(number, wire_type) ((number) << 3 | (wire_type))

enum {
    REQUEST_SERIES = TAG(1, WIRE_BYTES),
    SERIES_LABEL = TAG(1, WIRE_BYTES),
    SERIES_SAMPLE = TAG(2, WIRE_BYTES),
    SERIES_HISTOGRAM = TAG(4, WIRE_BYTES),
    LABEL_NAME = TAG(1, WIRE_BYTES),
    LABEL_VALUE = TAG(2, WIRE_BYTES),
    SAMPLE_VALUE = TAG(1, WIRE_FIXED64),
    SAMPLE_TIME = TAG(2, WIRE_VARINT)
};

typedef struct {
    uint64_t tag, number;
    Text bytes;
} ProtoField;

static ALWAYS_INLINE bool take_varint(Text *in, uint64_t *out) {
    if (LIKELY(in->size > 0 && (uint8_t)in->data[0] < 0x80)) { /* As every tag is. */
        *out = (uint8_t)in->data[0];
        *in = (Text){in->data + 1, in->size - 1};
        return true;
    }
    uint64_t number = 0;
    for (size_t i = 0, most = MIN(in->size, 10); i < most; i++) {
        number |= (uint64_t)(in->data[i] & 0x7f) << 7 * i;
        if ((uint8_t)in->data[i] < 0x80) {
            *out = number;
            *in = (Text){in->data + i + 1, in->size - i - 1};
            return true;
        }
    }
    return false;
}

static ALWAYS_INLINE bool take_field(Text *in, ProtoField *out) {
    if (!take_varint(in, &out->tag))
        return false;
    uint64_t type = out->tag & 7, size = type == WIRE_FIXED64 ? 8 : 4;
    if (type == WIRE_VARINT)
        return take_varint(in, &out->number);
    if (!(type == WIRE_BYTES ? take_varint(in, &size) : type == WIRE_FIXED64 || type == WIRE_FIXED32) ||
        size > in->size)
        return false;
    out->bytes = (Text){in->data, size};
    *in = (Text){in->data + size, in->size - size};
    return true;
}

static bool malformed(Error *err) {
    return error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "the body is not a remote write 1.0 WriteRequest");
}

/* Series */

/* A stale marker is this one NaN. */
#define STALE_BITS UINT64_C(0x7ff0000000000002)

typedef struct {
    Text name;
    PlainLabel labels[MAX_LABELS];
    size_t count, size; /* Both go on past their limits. */
    size_t histograms;
    bool name_repeats;
} SeriesDraft;

/* Many series of a request differ only in their names, so the rest of their labels are read and spelt once. */
typedef struct {
    Text sent, spelt; /* The first is the protocol's bytes. */
    size_t count, size;
} KnownLabels;
enum { KNOWN_LABELS = 1024 };

static ALWAYS_INLINE bool read_label(Text in, SeriesDraft *draft) {
    PlainLabel label = {0};
    for (ProtoField field = {0}; in.size > 0;) {
        if (!take_field(&in, &field))
            return false;
        if (field.tag == LABEL_NAME)
            label.name = field.bytes;
        else if (field.tag == LABEL_VALUE)
            label.value = field.bytes;
    }
    draft->size += label.name.size + label.value.size;
    if (label.name.size == strlen("__name__") && memcmp(label.name.data, "__name__", strlen("__name__")) == 0) {
        draft->name_repeats |= draft->name.size > 0;
        draft->name = label.value;
    } else if (draft->count++ < MAX_LABELS) {
        draft->labels[draft->count - 1] = label;
    }
    return true;
}

static ALWAYS_INLINE bool add_sample(WriteRequest *request, RemoteSample sample, Error *err) {
    if (!ARRAY_RESERVE(request->arena.budget, request->samples, request->sample_capacity, request->sample_count + 1,
                       err))
        return false;
    request->samples[request->sample_count++] = sample;
    return true;
}

static bool add_series(WriteRequest *request, RemoteSeries series, Error *err) {
    if (!ARRAY_RESERVE(request->arena.budget, request->series, request->series_capacity, request->series_count + 1,
                       err))
        return false;
    request->series[request->series_count++] = series;
    return true;
}

static void reject(WriteRequest *request, size_t samples, const Error *why, Text name) {
    if (request->invalid == 0 && samples > 0) {
        request->first_invalid = *why;
        name.size = text_valid_prefix((Text){name.data, MIN(name.size, 100)});
        error_prefix(&request->first_invalid, "series \"%.*s\"", TEXT_ARGS(name));
    }
    request->invalid += samples;
}

/* Its time is left in milliseconds. */
static ALWAYS_INLINE bool take_sample(Text in, uint32_t series, RemoteSample *out) {
    uint64_t bits = 0, milliseconds = 0;
    for (ProtoField field = {0}; in.size > 0;) {
        if (!take_field(&in, &field))
            return false;
        if (field.tag == SAMPLE_VALUE)
            memcpy(&bits, field.bytes.data, sizeof bits);
        else if (field.tag == SAMPLE_TIME)
            milliseconds = field.number;
    }
    *out = (RemoteSample){(int64_t)milliseconds, (Datum){.u = bits}.f, series,
                          bits == STALE_BITS ? SAMPLE_STALE : SAMPLE_SCRAPED};
    return true;
}

static bool read_sample(WriteRequest *request, Text in, const SeriesDraft *draft, Error *err) {
    RemoteSample sample;
    if (!take_sample(in, (uint32_t)request->series_count, &sample))
        return malformed(err);
    if (timestamp_check((Int128)sample.time * 1000, &sample.time, err))
        return add_sample(request, sample, err);
    reject(request, 1, err, draft->name);
    error_clear(err);
    return true;
}

static bool check_series(const SeriesDraft *draft, Error *err) {
    if (draft->count > MAX_LABELS || draft->size > MAX_LABELS_SIZE)
        return error_set(err, SQLSTATE_DATA_EXCEPTION, "it has %zu labels of %zu bytes, and the limits are %d and %d",
                         draft->count, draft->size, MAX_LABELS, MAX_LABELS_SIZE);
    if (draft->name.size == 0 || draft->name_repeats)
        return error_set(err, SQLSTATE_DATA_EXCEPTION, "it must have one label __name__");
    return text_valid_prefix(draft->name) == draft->name.size ||
           error_set(err, SQLSTATE_INVALID_ENCODING, "its name is not UTF-8");
}

static bool read_labels(Text in, SeriesDraft *draft) {
    for (ProtoField field = {0}; in.size > 0;)
        if (!take_field(&in, &field) || (field.tag == SERIES_LABEL && !read_label(field.bytes, draft)))
            return false;
    return true;
}

/* Reads all but the labels after the first, and gives the bytes that hold those. */
static bool read_fields(WriteRequest *request, Text in, SeriesDraft *draft, Text *later_labels, Error *err) {
    for (ProtoField field = {0}; in.size > 0;) {
        if (!take_field(&in, &field))
            return malformed(err);
        if (field.tag == SERIES_LABEL && later_labels->data != NULL) {
            later_labels->size = (size_t)(in.data - later_labels->data);
        } else if (field.tag == SERIES_LABEL) {
            later_labels->data = in.data;
            if (!read_label(field.bytes, draft))
                return malformed(err);
        } else if (field.tag == SERIES_SAMPLE && !read_sample(request, field.bytes, draft, err)) {
            return false;
        }
        draft->histograms += field.tag == SERIES_HISTOGRAM;
    }
    return true;
}

/* The labels that come before any other field. */
static Text leading_labels(Text series) {
    Text in = series, after = series;
    for (ProtoField field = {0}; take_field(&in, &field) && field.tag == SERIES_LABEL;)
        after = in;
    return (Text){series.data, series.size - after.size};
}

/* `end` is that of the series' last label. */
static Text cacheable_labels(Text series, const char *end) {
    Text labels = leading_labels(series);
    return labels.data + labels.size == end && labels.size <= MOST_CACHED_BYTES ? labels : (Text){0};
}

static bool read_series(WriteRequest *request, KnownLabels *known, Text in, Error *err) {
    SeriesDraft draft;
    draft.name = (Text){0};
    draft.count = draft.size = draft.histograms = 0;
    draft.name_repeats = false;
    size_t first_sample = request->sample_count;
    Text later = {0};
    if (!read_fields(request, in, &draft, &later, err))
        return false;
    size_t first_size = draft.size;
    known = draft.name.size > 0 && later.size > 0 ? &known[hash_text(later) % KNOWN_LABELS] : NULL;
    bool is_known = known != NULL && text_equal(known->sent, later);
    if (!is_known && !read_labels(later, &draft))
        return malformed(err);
    draft.count = is_known ? known->count : draft.count;
    draft.size += is_known ? known->size : 0;
    if (draft.histograms > 0)
        reject(request, draft.histograms, &(Error){.message = "native histograms are not supported"}, draft.name);
    RemoteSeries series = {draft.name, is_known ? known->spelt : (Text){0}};
    if (request->sample_count == first_sample)
        return true;
    if (check_series(&draft, err) &&
        (is_known || labels_spell(draft.labels, draft.count, &request->arena, &series.labels, err))) {
        if (known != NULL)
            *known = (KnownLabels){later, series.labels, draft.count, draft.size - first_size};
        series.sent = cacheable_labels(in, later.data + later.size);
        return add_series(request, series, err);
    }
    if (!error_is_about_data(err))
        return false;
    reject(request, request->sample_count - first_sample, err, draft.name);
    request->sample_count = first_sample;
    error_clear(err);
    return true;
}

/* Created counters */

static bool list_counted(const WriteRequest *request, size_t series_count, CountedSet *set, Error *err) {
    for (const RemoteSeries *series = request->series; series < request->series + series_count; series++)
        if (!counted_set_add(set, (CountedSeries){series->name, series->labels}, err))
            return false;
    return true;
}

static bool add_zeroes(WriteRequest *request, Error *err) {
    CountedSet set = {&request->arena};
    size_t series_count = request->series_count, sample_count = request->sample_count, done = SIZE_MAX;
    for (size_t i = 0; i < sample_count; i++) {
        RemoteSample sample = request->samples[i], zero = {.kind = SAMPLE_ZERO};
        RemoteSeries created = request->series[sample.series];
        if (sample.series == done || !is_recent_creation(created.name, sample.time, sample.value, &zero.time))
            continue;
        if (done == SIZE_MAX && !list_counted(request, series_count, &set, err))
            return false;
        done = sample.series;
        for (const CountedSeries *series = counted_set_find(&set, created.name, created.labels);
             series != NULL && request->series_count < 2 * series_count; series = series->next) {
            zero.series = (uint32_t)request->series_count;
            if (!add_series(request, (RemoteSeries){series->name, series->labels}, err) ||
                !add_sample(request, zero, err))
                return false;
        }
    }
    return true;
}

bool write_request_decode(WriteRequest *request, Text message, Error *err) {
    request->sample_count = request->numbering = 0;
    KnownLabels *known = ARENA_ARRAY(&request->arena, KnownLabels, KNOWN_LABELS, err);
    if (known == NULL)
        return false;
    for (ProtoField field = {0}; message.size > 0;) {
        if (!take_field(&message, &field))
            return malformed(err);
        if (field.tag == REQUEST_SERIES && !read_series(request, known, field.bytes, err))
            return false;
    }
    return add_zeroes(request, err);
}

/* Known series */

/* Moves past the labels of a known series. A sender keeps to its order, so the series that followed `previous` last
 * time is tried before the hash table. */
static ALWAYS_INLINE CachedSeries *take_known_labels(const SeriesCache *cache, CachedSeries *previous, Text *in) {
    ItemName name = previous != NULL ? atomic_load_explicit(&previous->next, memory_order_relaxed) : 0;
    Text rest = *in;
    if (name == 0 || !take_cached_labels(cache, cache_item(cache, name), &rest) || rest.size == 0 ||
        rest.data[0] != SERIES_SAMPLE) {
        Text labels = leading_labels(*in);
        if ((name = series_cache_find(cache, labels)) == 0)
            return NULL;
        if (previous != NULL)
            atomic_store_explicit(&previous->next, name, memory_order_relaxed);
        rest = text_from(*in, labels.size);
    }
    *in = rest;
    return cache_item(cache, name);
}

/* `in` is what follows the series' labels. */
static ALWAYS_INLINE bool take_known_samples(WriteRequest *request, const CachedSeries *series, Text in, Error *err) {
    for (ProtoField field = {0}; in.size > 0;) {
        RemoteSample sample;
        if (!take_field(&in, &field) || field.tag == SERIES_LABEL || field.tag == SERIES_HISTOGRAM)
            return false;
        if (field.tag != SERIES_SAMPLE)
            continue;
        if (!take_sample(field.bytes, series->id, &sample) || sample.time < TIMESTAMP_MIN / 1000 ||
            sample.time > TIMESTAMP_MAX / 1000)
            return false;
        sample.time *= 1000;
        if ((series->tells_creation && was_created_lately(sample.time, sample.value)) ||
            !add_sample(request, sample, err))
            return false;
    }
    return true;
}

bool write_request_recognise(WriteRequest *request, Text message, SeriesCache *cache) {
    enum { USUAL_SAMPLE_BYTES = 96 };
    CachedSeries *series = NULL;
    Error err;
    bool known = ARRAY_RESERVE(request->arena.budget, request->samples, request->sample_capacity,
                               message.size / USUAL_SAMPLE_BYTES, &err);
    pthread_rwlock_rdlock(&cache->lock);
    for (ProtoField field = {0}; known && message.size > 0;)
        known = take_field(&message, &field) && field.tag == REQUEST_SERIES &&
                (series = take_known_labels(cache, series, &field.bytes)) != NULL &&
                take_known_samples(request, series, field.bytes, &err);
    request->numbering = known ? cache->numbering : 0;
    pthread_rwlock_unlock(&cache->lock);
    request->sample_count = known ? request->sample_count : 0;
    return known;
}

void write_request_free(WriteRequest *request) {
    arena_reset(&request->arena);
    memory_free(request->series);
    memory_free(request->samples);
}
