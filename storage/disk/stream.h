/* The layout that snapshots and logs share: a header, then records. A record is one or more segments, each compressed
 * and checksummed by itself. docs/storage.md draws them. */
#pragma once
#include "storage/base/buffer.h"
#include "storage/base/cancel.h"
#include "storage/codec/cursor.h"
#include "storage/disk/file.h"

/* Each version only adds to the one before it, so one reader serves them all. */
enum { FORMAT_VERSION = 2 };

typedef enum { FILE_SNAPSHOT = 1, FILE_LOG = 2 } FileKind;

/* Written in one piece, well within a sector, so a crash leaves the old one or the new. */
typedef struct {
    char magic[12];
    uint32_t version;
    uint32_t kind;
    uint32_t continued; /* Whether another log follows this one. */
    uint64_t database;  /* Random, and the same in all of a database's files. */
    uint64_t record;    /* The last that a snapshot includes, or a log's first. */
    uint64_t whole;     /* Up to this offset the file was once known to be complete, so no crash explains a fault. */
    uint64_t checksum;
} FileHeader;

/* Fills in the magic and checksum. */
MUST_USE bool header_write(const DiskFile *file, FileHeader header, Error *err);
/* After a failure, `header` still holds what could be read. */
MUST_USE bool header_read(const DiskFile *file, FileKind kind, FileHeader *header, Error *err);
/* Returns false, like error_set. */
bool error_damaged(Error *err, const DiskFile *file, uint64_t offset, const char *reason);

/* Writes one record. After a failure it only notes that, so that calls need not be checked one by one. */
typedef struct {
    const DiskFile *file;
    uint64_t database, record, offset;
    bool compress;
    const Cancel *cancel;
    Error *err;
    Buffer plain, pending; /* The segment in hand, and those that wait to be written. */
    bool failed, mid_section;
    uint64_t section_bytes;
    uint64_t replay_rows; /* Roughly how many old rows a reader will have to encode again. */
} StreamOut;

static inline StreamOut stream_out_make(Budget *budget, Error *err) {
    return (StreamOut){.compress = true, .err = err, .plain = {budget}, .pending = {budget}};
}
void stream_out_bytes(StreamOut *out, const void *data, size_t size);
void stream_out_number(StreamOut *out, int64_t number);
/* Accepts NULL. */
void stream_out_string(StreamOut *out, const char *string);
/* A place where a segment may end. Readers call `stream_in_break` at the same places. */
void stream_out_break(StreamOut *out);
/* Starts a section: a segment from which a reader can go on even if it has lost what came before. */
void stream_out_section(StreamOut *out);
/* Ends the record, and frees the buffers. */
MUST_USE bool stream_out_finish(StreamOut *out);

typedef struct {
    const DiskFile *file;
    uint64_t database, size;
    uint64_t record;       /* The one that is being read. */
    uint64_t offset, next; /* Of the current segment, and of the one after it. */
    Cursor at;             /* Within the current segment. */
    bool starts_section, ends_record;
    bool torn; /* The last failure was a segment that is cut short or fails its checksum. */
    Buffer stored, plain;
} StreamIn;

/* Positioned after the header. */
MUST_USE bool stream_in_open(StreamIn *in, const DiskFile *file, const FileHeader *header, Budget *budget, Error *err);
void stream_in_close(StreamIn *in);
/* The same, if the current one is used up. */
MUST_USE bool stream_in_break(StreamIn *in, Error *err);
/* Looks beyond the current segment for a sound one that starts a section, of record `earliest` or later. If there is
 * one, it sets `in->record` and makes that segment the next. */
MUST_USE bool stream_in_search(StreamIn *in, uint64_t earliest, bool *found, Error *err);
/* Makes the record's next section, if it has one, the next to be read. */
MUST_USE bool stream_in_skip_section(StreamIn *in, bool *found, Error *err);
/* NULL for NULL, or if the cursor fails. It lies in the segment. */
const char *stream_in_string(StreamIn *in);
