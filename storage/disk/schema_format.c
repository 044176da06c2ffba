/* Schemas in records. */
#include "storage/disk/changes.h"

/* A field that came after format 1: an unsigned integer or enumeration of a Schema or of each ColumnSchema. It is
 * stored only where it is not 0, so files from before it was added read as 0. */
typedef struct {
    bool of_column;
    size_t offset, size;
    uint64_t most;
} Attribute;

#define ATTRIBUTE(of_column, Owner, field, most) \
    { of_column, offsetof(Owner, field), sizeof((Owner){0}.field), most }

/* Stored files hold the positions in this list: add at the end. */
static const Attribute ATTRIBUTES[] = {
    ATTRIBUTE(false, Schema, time_unit, TICK_NANOSECOND),
    ATTRIBUTE(true, ColumnSchema, digits, INT32_MAX),
    ATTRIBUTE(true, ColumnSchema, scale_plus_one, INT16_MAX + 1),
};

bool definitions_store_alike(const Definition *a, const Definition *b) {
    const Schema *one = &a->schema, *other = &b->schema;
    if (one->column_count != other->column_count || one->time != other->time)
        return false;
    for (size_t i = 0; i < one->column_count; i++)
        if (one->columns[i].type != other->columns[i].type || one->columns[i].in_key != other->columns[i].in_key ||
            a->places[i] != b->places[i])
            return false;
    return true;
}

static void write_column_list(StreamOut *out, const uint32_t *columns, uint32_t count) {
    stream_out_number(out, count);
    for (size_t i = 0; i < count; i++)
        stream_out_number(out, columns[i]);
}

static void write_column(StreamOut *out, const ColumnSchema *column) {
    stream_out_string(out, column->name);
    stream_out_number(out, column->type);
    stream_out_number(out, column->not_null);
    stream_out_number(out, column->counter);
    stream_out_number(out, column->over);
    stream_out_number(out, (int64_t)(column->wraps_at >> 64));
    stream_out_number(out, (int64_t)column->wraps_at);
    stream_out_number(out, column->max_length);
    stream_out_string(out, column->default_sql);
}

static void write_attributes(StreamOut *out, const Schema *schema) {
    for (size_t i = 0; i < COUNT_OF(ATTRIBUTES); i++) {
        const Attribute *attribute = &ATTRIBUTES[i];
        for (size_t column = 0; column < (attribute->of_column ? schema->column_count : 1); column++) {
            const char *owner = attribute->of_column ? (const char *)&schema->columns[column] : (const char *)schema;
            int64_t value = 0;
            memcpy(&value, owner + attribute->offset, attribute->size);
            if (value == 0)
                continue;
            stream_out_number(out, (int64_t)i + 1);
            stream_out_number(out, (int64_t)column);
            stream_out_number(out, value);
        }
    }
    stream_out_number(out, 0);
}

void schema_write(StreamOut *out, const Schema *schema) {
    stream_out_string(out, schema->name);
    stream_out_number(out, schema->column_count);
    for (size_t i = 0; i < schema->column_count; i++)
        write_column(out, &schema->columns[i]);
    write_column_list(out, schema->keys, schema->key_count);
    stream_out_number(out, schema->time);
    stream_out_number(out, schema->retention);
    stream_out_number(out, schema->unique_count);
    for (size_t i = 0; i < schema->unique_count; i++) {
        stream_out_string(out, schema->uniques[i].name);
        stream_out_number(out, schema->uniques[i].primary);
        write_column_list(out, schema->uniques[i].columns, schema->uniques[i].column_count);
    }
    write_attributes(out, schema);
}

/* Each item takes at least a byte, which bounds what a damaged count can make us allocate. */
static uint32_t read_count(StreamIn *in) {
    return (uint32_t)cursor_count(&in->at, MIN(in->at.end - in->at.at, INT32_MAX));
}

static const char *read_name(StreamIn *in) {
    const char *name = stream_in_string(in);
    if (name == NULL)
        cursor_fail(&in->at);
    return name;
}

static const uint32_t *read_column_list(StreamIn *in, Arena *arena, uint32_t *count, Error *err) {
    uint32_t *columns = ARENA_ARRAY(arena, uint32_t, *count = read_count(in), err);
    for (size_t i = 0; columns != NULL && i < *count; i++)
        columns[i] = (uint32_t)cursor_count(&in->at, MAX_COLUMNS);
    return columns;
}

static void read_column(StreamIn *in, ColumnSchema *column) {
    *column = (ColumnSchema){read_name(in)};
    column->type = (Type)cursor_count(&in->at, UINT8_MAX);
    column->not_null = cursor_count(&in->at, 1);
    column->counter = (CounterKind)cursor_count(&in->at, COUNTER_CUMULATIVE);
    column->over = (int32_t)cursor_number(&in->at);
    column->wraps_at = (UInt128)cursor_count(&in->at, 1) << 64;
    column->wraps_at |= (uint64_t)cursor_number(&in->at);
    column->max_length = (uint32_t)cursor_count(&in->at, UINT32_MAX);
    column->default_sql = stream_in_string(in);
}

static void read_attributes(Cursor *at, Schema *schema, ColumnSchema *columns) {
    for (size_t tag = 0; schema->column_count > 0 && (tag = cursor_count(at, COUNT_OF(ATTRIBUTES))) > 0;) {
        const Attribute *attribute = &ATTRIBUTES[tag - 1];
        size_t column = cursor_count(at, schema->column_count - 1);
        uint64_t value = cursor_count(at, attribute->most);
        char *owner = attribute->of_column ? (char *)&columns[column] : (char *)schema;
        memcpy(owner + attribute->offset, &value, attribute->size);
    }
}

bool schema_read(StreamIn *in, bool with_attributes, Arena *arena, Schema *schema, Error *err) {
    *schema = (Schema){read_name(in)};
    ColumnSchema *columns = ARENA_ARRAY(arena, ColumnSchema, schema->column_count = read_count(in), err);
    if ((schema->columns = columns) == NULL)
        return false;
    for (size_t i = 0; i < schema->column_count; i++)
        read_column(in, &columns[i]);
    if ((schema->keys = read_column_list(in, arena, &schema->key_count, err)) == NULL)
        return false;
    schema->time = (int32_t)cursor_number(&in->at);
    schema->retention = cursor_number(&in->at);
    UniqueSchema *uniques = ARENA_ARRAY(arena, UniqueSchema, schema->unique_count = read_count(in), err);
    for (size_t i = 0; uniques != NULL && i < schema->unique_count; i++) {
        uniques[i].name = stream_in_string(in);
        uniques[i].primary = cursor_count(&in->at, 1);
        if ((uniques[i].columns = read_column_list(in, arena, &uniques[i].column_count, err)) == NULL)
            return false;
    }
    schema->uniques = uniques;
    if (with_attributes)
        read_attributes(&in->at, schema, columns);
    return uniques != NULL;
}
