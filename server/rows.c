#include "server/rows.h"
#include "sql/engine/kept_rows.h"
#include "sql/io/pg_values.h"
#include "sql/wire/types.h"

/* The rows of a slow query do not wait for the buffer to fill. */
enum { LONGEST_HOLD_NS = 50000000, MAX_ROW_SIZE = 1 << 30 };

static bool check_formats(Formats formats, uint32_t field_count, Error *err) {
    if (field_count > UINT16_MAX)
        return error_set(err, SQLSTATE_LIMIT_EXCEEDED, "a result can have at most %d columns", UINT16_MAX);
    return formats.count <= 1 || formats.count == field_count ||
           error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "bind message has %u result formats but query has %u columns",
                     formats.count, field_count);
}

/* SQLAlchemy reads this column of pg_index as an int2vector: an array whose text is such as "0 0". */
enum { OID_INT2VECTOR = 22 };
static bool is_int2vector(const Field *field) {
    return field->type == (TYPE_ARRAY | TYPE_SMALLINT) && strcmp(field->name, "indoption") == 0;
}

/* Changes the arrays that `arrays_write` has spelt. */
static void respell_as_int2vectors(Vector *vector) {
    for (Text *text = (Text *)vector->values; text < (Text *)vector->values + vector->size; text++) {
        *text = text->size >= strlen("{}") ? (Text){text->data + 1, text->size - strlen("{}")} : *text;
        for (char *at = (char *)text->data; at < text->data + text->size; at++)
            *at = *at == ',' ? ' ' : *at;
    }
}

/* Before asyncpg reads an array it looks the type up, and it needs these two columns of its query in PostgreSQL's own
 * types. The first has the same bytes as text, and the second is always NULL. */
static uint32_t shown_oid(const Field *field) {
    if (is_int2vector(field))
        return OID_INT2VECTOR;
    if (field->type == TYPE_TEXT && strcmp(field->name, "elemdelim") == 0)
        return OID_CHAR;
    return type_is_array(field->type) && strcmp(field->name, "attrtypoids") == 0 ? OID_OID_ARRAY
                                                                                 : pg_oid_of(field->type);
}

bool send_description(Peer *peer, const Description *description, Formats formats, Error *err) {
    Channel *channel = &peer->channel;
    if (!description->returns_rows || formats_are_batches(formats)) {
        message_send(channel, 'n', (Text){0});
        return true;
    }
    if (!check_formats(formats, description->field_count, err))
        return false;
    message_begin(channel, 'T');
    put_16(channel, description->field_count);
    for (uint32_t i = 0; i < description->field_count; i++) {
        const Field *field = &description->fields[i];
        put_string(channel, field->name);
        put_32(channel, 0); /* No table, and no column of it. */
        put_16(channel, 0);
        put_32(channel, shown_oid(field));
        put_16(channel, (uint32_t)pg_type_of(field->type)->size);
        put_32(channel, (uint32_t)pg_type_modifier(field->type, 0));
        put_16(channel, format_at(formats, i));
    }
    message_end(channel);
    return true;
}

/* A numeric parameter makes doubles only when it has a fraction, so one run of a statement may differ from the last. */
static bool converts(Type told, Type made) {
    return (told == TYPE_NUMERIC && made == TYPE_DOUBLE) || (told == TYPE_DOUBLE && made == TYPE_NUMERIC);
}

static bool keeps_promise(const RowSender *self, const Field *fields, uint32_t count) {
    bool same = self->promised->field_count == count;
    for (uint32_t i = 0; same && i < count; i++) {
        Type told = self->promised->fields[i].type;
        same = pg_oid_of(told) == pg_oid_of(fields[i].type) || converts(told, fields[i].type);
    }
    return same;
}

/* JDBC has only the first run of a named statement described, and reads all later ones by that. */
static bool remember_first(RowSender *self, Description description, Error *err) {
    if (self->first == NULL || self->first->returns_rows)
        return true;
    if ((description.fields = fields_copy(description.fields, description.field_count, self->first_arena, err)) != NULL)
        *self->first = description;
    return description.fields != NULL;
}

/* Ends a message that was begun, or takes it back. */
static bool end_if(Channel *channel, bool succeeded) {
    if (succeeded)
        message_end(channel);
    else
        channel->out.size = channel->message_start;
    return succeeded;
}

static bool begin_rows(Receiver *receiver, const Field *fields, uint32_t count, Error *err) {
    RowSender *self = (RowSender *)receiver;
    Channel *channel = &self->peer->channel;
    if (!copy_give_way(self->peer, err) || !check_formats(self->formats, count, err))
        return false;
    Description description = {.returns_rows = true, .fields = fields, .field_count = count};
    if (self->owes_description && !send_description(self->peer, &description, self->formats, err))
        return false;
    self->promised = self->owes_description ? NULL : self->promised;
    if (self->promised != NULL && !keeps_promise(self, fields, count))
        return error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, "cached plan must not change result type");
    if (!remember_first(self, description, err))
        return false;
    for (uint32_t i = 0; i < count; i++)
        self->int2vector = is_int2vector(&fields[i]) ? i + 1 : self->int2vector;
    self->owes_description = false;
    self->flushed_ns = clock_ns();
    if (!formats_are_batches(self->formats))
        return true;
    self->in_copy = true;
    copy_announce(self->peer, 'H', true, count);
    message_begin(channel, 'd');
    return end_if(channel, fields_pack(fields, count, &channel->out, err));
}

static bool send_row(RowSender *self, const Batch *flat, uint32_t row, Error *err) {
    size_t size = 1 + 4 + 2;
    for (const Vector *column = flat->columns; column < flat->columns + flat->column_count; column++)
        size += 4 + (column->type == TYPE_TEXT ? ((const Text *)column->values)[row].size : WIRE_VALUE_MAX);
    if (size > MAX_ROW_SIZE)
        return error_set(err, SQLSTATE_LIMIT_EXCEEDED, "a row of more than 1 GB cannot be sent");
    Buffer *out = &self->peer->channel.out;
    char *start = buffer_room(out, size, err);
    if (start == NULL)
        return false;
    char *at = write_big_endian(start + 1 + 4, flat->column_count, 2);
    for (uint32_t i = 0; i < flat->column_count; i++) {
        const Vector *column = &flat->columns[i];
        bool is_null = vector_is_null(column, row), binary = format_at(self->formats, i) != 0;
        bool is_converted = binary && self->promised != NULL && converts(self->promised->fields[i].type, column->type);
        char *end = is_null        ? at + 4
                    : is_converted ? value_write_converted(at + 4, column, row)
                                   : value_write(at + 4, column, row, binary);
        write_big_endian(at, is_null ? UINT32_MAX : (uint64_t)(end - at - 4), 4);
        at = end;
    }
    *start = 'D';
    write_big_endian(start + 1, (uint64_t)(at - start - 1), 4);
    out->size += (size_t)(at - start);
    return true;
}

static bool not_wanted(RowSender *self, Error *err) {
    self->stop = true;
    return error_set(err, SQLSTATE_NO_DATA, "the rest of the result is not wanted");
}

static bool send_rows(RowSender *self, Batch *batch, Error *err) {
    Arena *arena = &self->coder.arena;
    arena_rewind(arena, (ArenaMark){0});
    Batch flat = {batch->rows, batch->column_count, arena_alloc(arena, batch->column_count * sizeof(Vector), err)};
    if (flat.columns == NULL)
        return false;
    for (uint32_t i = 0; i < flat.column_count; i++) {
        Vector *column = &flat.columns[i];
        *column = *vector_load(&batch->columns[i]);
        bool binary = format_at(self->formats, i) != 0;
        if (type_is_array(column->type) && !arrays_write(column, binary, arena, err))
            return false;
        if (self->int2vector == i + 1 && !binary)
            respell_as_int2vectors(column);
        if (!vector_flatten(column, batch->rows, arena, column, err))
            return false;
    }
    for (uint32_t row = 0; row < flat.rows; row++, self->sent++) {
        if (self->coroutine != NULL && self->sent == self->wanted)
            coroutine_yield(self->coroutine);
        if (self->stop)
            return not_wanted(self, err);
        if (!send_row(self, &flat, row, err) || !peer_flow(self->peer, err))
            return false;
    }
    return true;
}

static bool send_batch(RowSender *self, Batch *batch, Error *err) {
    Channel *channel = &self->peer->channel;
    if (atomic_load(&self->peer->stop_wanted))
        return not_wanted(self, err);
    message_begin(channel, 'd');
    return end_if(channel, batch_pack(&self->coder, batch, &channel->out, err)) && peer_flow(self->peer, err);
}

static bool take_rows(Sink *sink, Worker *worker, Batch *batch, Error *err) {
    RowSender *self = (RowSender *)sink;
    if (batch->rows > 0 && !(formats_are_batches(self->formats) ? send_batch : send_rows)(self, batch, err))
        return false;
    int64_t now = clock_ns();
    if (now - self->flushed_ns < LONGEST_HOLD_NS)
        return true;
    self->flushed_ns = now;
    return peer_flush(self->peer, err);
}

RowSender row_sender(Peer *peer) {
    return (RowSender){
        {{.name = "Result", .ordered = true, .take = take_rows}, begin_rows}, peer, .coder = batch_coder(peer->budget)};
}

void row_sender_reset(RowSender *sender) { batch_coder_reset(&sender->coder); }
