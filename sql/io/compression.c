#include "sql/io/compression.h"
#define ZLIB_CONST
#include <lz4frame.h>
#include <zlib.h>

enum { GZIP_WINDOW_BITS = 16 + MAX_WBITS, GZIP_MEMORY_LEVEL = 8, STEP = 1 << 20 };

struct Decompressor {
    LZ4F_dctx *lz4; /* NULL for gzip. */
    z_stream gzip;
    bool complete;
};

struct Compressor {
    LZ4F_cctx *lz4; /* NULL for gzip. */
    z_stream gzip;
    bool begun;
};

Compression compression_of_data(Text start) {
    if (start.size >= 2 && memcmp(start.data, "\x1f\x8b", 2) == 0)
        return COMPRESSION_GZIP;
    if (start.size < COMPRESSION_MAGIC_SIZE)
        return COMPRESSION_NONE;
    bool is_skippable_frame = (start.data[0] & 0xf0) == 0x50 && memcmp(start.data + 1, "\x2a\x4d\x18", 3) == 0;
    return is_skippable_frame || memcmp(start.data, "\x04\x22\x4d\x18", 4) == 0 ? COMPRESSION_LZ4 : COMPRESSION_NONE;
}

Compression compression_of_name(const char *name) {
    const char *dot = strrchr(name, '.');
    if (dot != NULL && text_is(text_of(dot), ".gz"))
        return COMPRESSION_GZIP;
    return dot != NULL && text_is(text_of(dot), ".lz4") ? COMPRESSION_LZ4 : COMPRESSION_NONE;
}

static void *zlib_alloc(void *budget, unsigned count, unsigned size) {
    Error ignored;
    return memory_zeroed(budget, count, size, &ignored);
}

static void zlib_free(void *budget, void *memory) { memory_free(memory); }
static z_stream zlib_stream(Budget *budget) {
    return (z_stream){.zalloc = zlib_alloc, .zfree = zlib_free, .opaque = budget};
}
static bool out_of_memory(Error *err) { return error_set(err, SQLSTATE_OUT_OF_MEMORY, "out of memory"); }

static bool damaged(const char *reason, Error *err) {
    return error_set(err, SQLSTATE_BAD_FILE_FORMAT, "the compressed data is damaged (%s)", reason);
}

Decompressor *decompressor_create(Compression compression, Budget *budget, Error *err) {
    Decompressor *self = memory_alloc(budget, sizeof *self, err);
    if (self == NULL)
        return NULL;
    *self = (Decompressor){.gzip = zlib_stream(budget)};
    if (compression == COMPRESSION_GZIP ? inflateInit2(&self->gzip, GZIP_WINDOW_BITS) == Z_OK
                                        : !LZ4F_isError(LZ4F_createDecompressionContext(&self->lz4, LZ4F_VERSION)))
        return self;
    memory_free(self);
    out_of_memory(err);
    return NULL;
}

void decompressor_destroy(Decompressor *self) {
    if (self != NULL && self->lz4 != NULL)
        LZ4F_freeDecompressionContext(self->lz4);
    else if (self != NULL)
        inflateEnd(&self->gzip);
    memory_free(self);
}

bool decompressor_is_complete(const Decompressor *self) { return self->complete; }

static bool decompress_gzip(Decompressor *self, Text *in, char *out, size_t room, size_t *size, Error *err) {
    z_stream *stream = &self->gzip;
    if (self->complete)
        inflateReset(stream);
    stream->next_in = (const Bytef *)in->data;
    stream->avail_in = (uInt)in->size;
    stream->next_out = (Bytef *)out;
    stream->avail_out = (uInt)room;
    int status = inflate(stream, Z_NO_FLUSH);
    *in = text_from(*in, in->size - stream->avail_in);
    *size = room - stream->avail_out;
    self->complete = status == Z_STREAM_END;
    if (status == Z_MEM_ERROR)
        return out_of_memory(err);
    return status == Z_OK || status == Z_STREAM_END || status == Z_BUF_ERROR ||
           damaged(stream->msg != NULL ? stream->msg : zError(status), err);
}

bool decompress(Decompressor *self, Text *in, char *out, size_t room, size_t *size, Error *err) {
    *size = 0;
    while (self->complete && self->lz4 == NULL && in->size > 0 && in->data[0] == '\0')
        *in = text_from(*in, 1); /* Padding to a block's end, which gzip too ignores. */
    if (self->complete && in->size == 0)
        return true;
    if (self->lz4 == NULL)
        return decompress_gzip(self, in, out, room, size, err);
    size_t taken = in->size, expected = LZ4F_decompress(self->lz4, out, &room, in->data, &taken, NULL);
    if (LZ4F_isError(expected))
        return damaged(LZ4F_getErrorName(expected), err);
    *in = text_from(*in, taken);
    *size = room;
    self->complete = expected == 0;
    return true;
}

Compressor *compressor_create(Compression compression, Budget *budget, Error *err) {
    Compressor *self = memory_alloc(budget, sizeof *self, err);
    if (self == NULL)
        return NULL;
    *self = (Compressor){.gzip = zlib_stream(budget)};
    if (compression == COMPRESSION_GZIP ? deflateInit2(&self->gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS,
                                                       GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK
                                        : !LZ4F_isError(LZ4F_createCompressionContext(&self->lz4, LZ4F_VERSION)))
        return self;
    memory_free(self);
    out_of_memory(err);
    return NULL;
}

void compressor_destroy(Compressor *self) {
    if (self != NULL && self->lz4 != NULL)
        LZ4F_freeCompressionContext(self->lz4);
    else if (self != NULL)
        deflateEnd(&self->gzip);
    memory_free(self);
}

static bool add_gzip(z_stream *stream, Text in, bool last, Buffer *out, Error *err) {
    stream->next_in = (const Bytef *)in.data;
    stream->avail_in = (uInt)in.size;
    do {
        if ((stream->next_out = (Bytef *)buffer_room(out, STEP, err)) == NULL)
            return false;
        stream->avail_out = STEP;
        deflate(stream, last ? Z_FINISH : Z_NO_FLUSH);
        out->size += STEP - stream->avail_out;
    } while (stream->avail_out == 0);
    return true;
}

/* With room enough, LZ4 fails only to allocate. */
static bool count_written(size_t written, Buffer *out, Error *err) {
    if (LZ4F_isError(written))
        return out_of_memory(err);
    out->size += written;
    return true;
}

static bool add_lz4(Compressor *self, Text in, bool last, Buffer *out, Error *err) {
    static const LZ4F_preferences_t checked = {.frameInfo.contentChecksumFlag = LZ4F_contentChecksumEnabled};
    size_t room = LZ4F_compressBound(in.size, &checked);
    if (buffer_room(out, LZ4F_HEADER_SIZE_MAX + 2 * room, err) == NULL ||
        (!self->begun &&
         !count_written(LZ4F_compressBegin(self->lz4, out->data + out->size, room, &checked), out, err)))
        return false;
    self->begun = true;
    return (in.size == 0 ||
            count_written(LZ4F_compressUpdate(self->lz4, out->data + out->size, room, in.data, in.size, NULL), out,
                          err)) &&
           (!last || count_written(LZ4F_compressEnd(self->lz4, out->data + out->size, room, NULL), out, err));
}

bool compressor_add(Compressor *self, Text in, bool last, Buffer *out, Error *err) {
    do {
        Text step = {in.data, MIN(in.size, (size_t)STEP)};
        in = text_from(in, step.size);
        bool ends = last && in.size == 0;
        if (!(self->lz4 != NULL ? add_lz4(self, step, ends, out, err) : add_gzip(&self->gzip, step, ends, out, err)))
            return false;
    } while (in.size > 0);
    return true;
}
