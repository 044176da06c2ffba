#include "storage/disk/stream.h"
#include <lz4.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

static const char FILE_MAGIC[12] = "counterdb\r\n";
static const char SEGMENT_MAGIC[4] = {'\xc0', 's', 'e', 'g'};

enum { SEGMENT_BYTES = 256 << 10, WRITE_BYTES = 512 << 10, LZ4_BEST_RATIO = 255 };
enum { STARTS_SECTION = 1, ENDS_RECORD = 2 };

typedef struct __attribute__((packed)) {
    uint64_t checksum; /* Of all that follows it, seeded so that the segment is valid only where it was written. */
    char magic[4];
    uint32_t flags;
    uint64_t record;
    uint64_t stored_size, plain_size; /* They differ if it is compressed. */
} SegmentHeader;

static uint64_t header_checksum(const FileHeader *header) {
    return XXH3_64bits(header, offsetof(FileHeader, checksum));
}

bool header_write(const DiskFile *file, FileHeader header, Error *err) {
    memcpy(header.magic, FILE_MAGIC, sizeof header.magic);
    header.checksum = header_checksum(&header);
    return disk_file_write(file, &header, sizeof header, 0, err);
}

bool error_damaged(Error *err, const DiskFile *file, uint64_t offset, const char *reason) {
    error_set(err, SQLSTATE_DATA_CORRUPTED, "file \"%s/%s\" is damaged at offset %lu: %s", FILE_ARGS(file), offset,
              reason);
    return error_hint(err, "Restore a backup, or see what \"counterdb check\" can salvage.");
}

bool header_read(const DiskFile *file, FileKind kind, FileHeader *header, Error *err) {
    uint64_t size = 0;
    *header = (FileHeader){0};
    if (!disk_file_size(file, &size, err) || !disk_file_read(file, header, MIN(size, sizeof *header), 0, err))
        return false;
    if (size < sizeof *header)
        return error_damaged(err, file, size, "it ends within its header");
    bool ours = memcmp(header->magic, FILE_MAGIC, sizeof FILE_MAGIC) == 0,
         sound = header->checksum == header_checksum(header);
    if (ours && header->version > FORMAT_VERSION) {
        error_set(
            err, sound ? SQLSTATE_FEATURE_NOT_SUPPORTED : SQLSTATE_DATA_CORRUPTED,
            "file \"%s/%s\" gives format version %u at offset %zu, but this counterdb reads only up to version %d",
            FILE_ARGS(file), header->version, offsetof(FileHeader, version), FORMAT_VERSION);
        return error_hint(err, sound ? "Open it with a newer counterdb." : "It is from a newer counterdb, or damaged.");
    }
    if (!ours || !sound || header->kind != kind)
        return error_damaged(err, file, 0, "its header is not valid");
    return size >= header->whole || error_damaged(err, file, size, "its end is missing");
}

static uint64_t segment_checksum(const char *segment, size_t size, uint64_t database, uint64_t offset) {
    return XXH3_64bits_withSeed(segment + sizeof(uint64_t), size - sizeof(uint64_t), database ^ offset);
}

void stream_out_bytes(StreamOut *out, const void *data, size_t size) {
    out->failed = out->failed || !buffer_append(&out->plain, data, size, out->err);
    out->section_bytes += size;
}

void stream_out_number(StreamOut *out, int64_t number) {
    uint8_t bytes[NUMBER_BYTES_MAX];
    stream_out_bytes(out, bytes, (size_t)(put_number(bytes, number) - bytes));
}

void stream_out_string(StreamOut *out, const char *string) {
    size_t size = string != NULL ? strlen(string) + 1 : 0;
    stream_out_number(out, (int64_t)size);
    stream_out_bytes(out, string, size);
}

static bool seal_segment(StreamOut *out, uint32_t flags) {
    size_t size = out->plain.size;
    char *segment = buffer_room(&out->pending, sizeof(SegmentHeader) + size, out->err);
    if (segment == NULL)
        return false;
    char *body = segment + sizeof(SegmentHeader);
    int compressed = out->compress && size > 0 && size <= LZ4_MAX_INPUT_SIZE
                         ? LZ4_compress_default(out->plain.data, body, (int)size, (int)(size - size / 16 - 1))
                         : 0;
    if (compressed <= 0 && size > 0)
        memcpy(body, out->plain.data, size);
    SegmentHeader *header = (SegmentHeader *)segment;
    *header = (SegmentHeader){0, "", flags, out->record, compressed > 0 ? (size_t)compressed : size, size};
    memcpy(header->magic, SEGMENT_MAGIC, sizeof header->magic);
    size_t total = sizeof *header + header->stored_size;
    header->checksum = segment_checksum(segment, total, out->database, out->offset + out->pending.size);
    out->pending.size += total;
    return true;
}

static void end_segment(StreamOut *out, bool ends_record) {
    uint32_t flags = (out->mid_section ? 0 : STARTS_SECTION) | (ends_record ? ENDS_RECORD : 0);
    out->failed = out->failed || !cancel_check(out->cancel, out->err) || !seal_segment(out, flags);
    out->plain.size = 0;
    out->mid_section = true;
    if (out->failed || (!ends_record && out->pending.size < WRITE_BYTES))
        return;
    out->failed = !disk_file_write(out->file, out->pending.data, out->pending.size, out->offset, out->err);
    if (!ends_record)
        disk_file_hurry(out->file, out->offset, out->pending.size);
    out->offset += out->pending.size;
    out->pending.size = 0;
}

void stream_out_break(StreamOut *out) {
    if (out->plain.size >= SEGMENT_BYTES)
        end_segment(out, false);
}

void stream_out_section(StreamOut *out) {
    if (out->plain.size > 0)
        end_segment(out, false);
    out->mid_section = false;
    out->section_bytes = 0;
}

bool stream_out_finish(StreamOut *out) {
    end_segment(out, true);
    buffer_reset(&out->plain);
    buffer_reset(&out->pending);
    return !out->failed;
}

bool stream_in_open(StreamIn *in, const DiskFile *file, const FileHeader *header, Budget *budget, Error *err) {
    *in = (StreamIn){file,
                     header->database,
                     .record = header->record,
                     .next = sizeof *header,
                     .stored = {budget},
                     .plain = {budget}};
    return disk_file_size(file, &in->size, err);
}

void stream_in_close(StreamIn *in) {
    buffer_reset(&in->stored);
    buffer_reset(&in->plain);
}

/* Reads it into `in->stored`. `*sound` is false if there is no valid segment at that offset. */
static bool read_segment(StreamIn *in, uint64_t offset, SegmentHeader *header, bool *sound, Error *err) {
    *sound = false;
    if (offset + sizeof *header > in->size)
        return true;
    if (!disk_file_read(in->file, header, sizeof *header, offset, err))
        return false;
    if (memcmp(header->magic, SEGMENT_MAGIC, sizeof SEGMENT_MAGIC) != 0 ||
        header->stored_size > in->size - offset - sizeof *header)
        return true;
    size_t size = sizeof *header + header->stored_size;
    char *segment = buffer_room(&in->stored, size + CODEC_SLACK, err);
    if (segment == NULL || !disk_file_read(in->file, segment, size, offset, err))
        return false;
    *sound = header->checksum == segment_checksum(segment, size, in->database, offset);
    return true;
}

/* Moves to the next segment, which must belong to `in->record`. */
static bool stream_in_next(StreamIn *in, Error *err) {
    SegmentHeader header;
    bool sound = false;
    in->offset = in->next;
    in->torn = false;
    if (!read_segment(in, in->offset, &header, &sound, err))
        return false;
    in->torn = !sound;
    if (!sound)
        return error_damaged(err, in->file, in->offset, "a segment is incomplete or fails its checksum");
    if (header.record != in->record)
        return error_damaged(err, in->file, in->offset, "a record is out of sequence");
    const char *body = in->stored.data + sizeof header;
    if (header.plain_size != header.stored_size) {
        bool plausible = header.stored_size < header.plain_size && header.plain_size <= LZ4_MAX_INPUT_SIZE &&
                         header.plain_size <= header.stored_size * LZ4_BEST_RATIO;
        char *plain = plausible ? buffer_room(&in->plain, header.plain_size + CODEC_SLACK, err) : NULL;
        if (plausible && plain == NULL)
            return false;
        if (!plausible ||
            LZ4_decompress_safe(body, plain, (int)header.stored_size, (int)header.plain_size) != (int)header.plain_size)
            return error_damaged(err, in->file, in->offset, "a segment does not decompress");
        body = plain;
    }
    in->at = (Cursor){(const uint8_t *)body, (const uint8_t *)body + header.plain_size};
    in->next = in->offset + sizeof header + header.stored_size;
    in->starts_section = header.flags & STARTS_SECTION;
    in->ends_record = header.flags & ENDS_RECORD;
    return true;
}

bool stream_in_break(StreamIn *in, Error *err) {
    if (in->at.failed || (in->at.at == in->at.end && in->ends_record))
        return error_damaged(err, in->file, in->offset, "a record is not valid");
    return in->at.at < in->at.end || stream_in_next(in, err);
}

bool stream_in_search(StreamIn *in, uint64_t earliest, bool *found, Error *err) {
    enum { WINDOW = 64 << 10, MAGIC_AT = offsetof(SegmentHeader, magic) };
    char *window = buffer_room(&in->plain, WINDOW + sizeof SEGMENT_MAGIC, err);
    *found = false;
    for (uint64_t start = in->offset + 1 + MAGIC_AT; window != NULL && start < in->size; start += WINDOW) {
        size_t size = MIN(in->size - start, WINDOW + sizeof SEGMENT_MAGIC - 1);
        if (!disk_file_read(in->file, window, size, start, err))
            return false;
        for (char *hit = window;
             (hit = memmem(hit, size - (size_t)(hit - window), SEGMENT_MAGIC, sizeof SEGMENT_MAGIC)); hit++) {
            SegmentHeader header;
            uint64_t offset = start + (uint64_t)(hit - window) - MAGIC_AT;
            bool sound = false;
            if (!read_segment(in, offset, &header, &sound, err))
                return false;
            if ((*found = sound && header.flags & STARTS_SECTION && header.record >= earliest)) {
                in->record = header.record;
                in->next = offset;
                return true;
            }
        }
    }
    return window != NULL;
}

bool stream_in_skip_section(StreamIn *in, bool *found, Error *err) {
    for (*found = false; !*found && !in->ends_record; *found = in->starts_section)
        if (!stream_in_next(in, err))
            return false;
    in->next = *found ? in->offset : in->next;
    return true;
}

const char *stream_in_string(StreamIn *in) {
    size_t size = cursor_count(&in->at, SIZE_MAX);
    const char *string = size > 0 ? (const char *)cursor_take(&in->at, size) : NULL;
    if (string != NULL && memchr(string, '\0', size) != string + size - 1)
        cursor_fail(&in->at);
    return in->at.failed ? NULL : string;
}
