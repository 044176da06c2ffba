/* time_bucket_gapfill. It gives rows group by group, each in the order of its buckets.
 *
 * The input is sorted by group and bucket. Each of its rows then stands for a stretch of the output: the buckets
 * missing before it, itself, and if it is its group's last, those missing after it. Knowing where each stretch begins,
 * any thread can make any part of the output. */
#include "sql/exec/driver.h"
#include "sql/exec/sort/relation_sort.h"
#include "sql/functions/time/bucket.h"
#include "sql/plan/node.h"
#include "storage/base/value_range.h"

enum { MAX_GENERATED_ROWS = 100000000, MORSEL_ROWS = 16 * BATCH_ROWS, BUCKET_COLUMN = 0 };

/* For each sorted row, the nearest of its group that has a value: it or an earlier one, and it or a later one. */
typedef struct {
    uint32_t column;
    uint32_t *earlier, *later;
} Neighbours;

typedef struct {
    Operator base;
    ColumnList held; /* The bucket, the groups, and then the rest. */
    uint32_t key_count;
    Relation *relation;
    Sorted sorted;
    uint32_t count;
    int64_t *times; /* Of each sorted row's bucket; INT64_MAX for NULL. */
    Buckets buckets;
    Type type;                          /* Of the buckets. */
    int64_t first_number, bucket_count; /* The range. Here its buckets are numbered from 0. */
    uint64_t *stretches;                /* Where each begins in the output, and the end. */
    Neighbours *neighbours;             /* For each fill. */
} Gapfill;

static bool gapfill_open(Operator *self, Error *err) {
    Gapfill *gapfill = (Gapfill *)self;
    const GapfillPlan *plan = &self->plan->gapfill;
    ColumnList given = self->plan->children[0]->outputs, *held = &gapfill->held;
    if ((held->ids = ARENA_ARRAY(&self->arena, ColumnId, given.count, err)) == NULL)
        return false;
    column_list_include(held, plan->bucket);
    for (uint32_t i = 0; i < plan->groups.count; i++)
        column_list_include(held, plan->groups.ids[i]);
    gapfill->key_count = held->count;
    for (uint32_t i = 0; i < given.count; i++)
        column_list_include(held, given.ids[i]);
    gapfill->type = query_column_type(self->query, plan->bucket);
    return (gapfill->type == TYPE_TIMESTAMP
                ? buckets_of_interval(plan->width.as.interval, DEFAULT_BUCKET_ORIGIN, &gapfill->buckets, err)
                : buckets_of_integer(plan->width.as.i, 0, &gapfill->buckets, err)) &&
           (gapfill->relation = relation_create(self, *held, err)) != NULL;
}

static bool gapfill_consume(Operator *self, Worker *worker, Rows *rows, Error *err) {
    return relation_append(((Gapfill *)self)->relation, worker, rows, err);
}

/* Numbering the buckets */

static Int128 number_in_range(const Gapfill *gapfill, int64_t time) {
    return (Int128)bucket_number(&gapfill->buckets, time) - gapfill->first_number;
}

static int64_t time_in_range(const Gapfill *gapfill, int64_t number) {
    return (int64_t)bucket_start(&gapfill->buckets, gapfill->first_number + number);
}

static bool find_range(Gapfill *gapfill, Error *err) {
    const GapfillPlan *plan = &gapfill->base.plan->gapfill;
    int64_t first = INT64_MAX, last = INT64_MIN;
    for (size_t i = 0; i < gapfill->count; i++) {
        first = MIN(first, gapfill->times[i]);
        last = gapfill->times[i] != INT64_MAX ? MAX(last, gapfill->times[i]) : last;
    }
    bool any = first != INT64_MAX;
    if (!plan->finish.null && plan->finish.as.i <= (plan->start.null ? INT64_MIN : plan->start.as.i))
        return true;
    first = plan->start.null ? first : plan->start.as.i;
    last = plan->finish.null ? last : plan->finish.as.i - 1;
    if (first == INT64_MAX || (plan->finish.null && !any))
        return true;
    buckets_set_zone(&gapfill->buckets, plan->zone);
    if (!buckets_list(&gapfill->buckets, &first, last, MAX_GENERATED_ROWS, &gapfill->base.arena,
                      gapfill->base.query->cancel, err))
        return false;
    gapfill->first_number = bucket_number(&gapfill->buckets, first);
    if (!datum_from_integer(gapfill->type, bucket_start(&gapfill->buckets, gapfill->first_number), &(Datum){0}))
        return error_out_of_range(gapfill->type, err);
    Int128 count = number_in_range(gapfill, last) + 1;
    gapfill->bucket_count = (int64_t)MIN(MAX(count, 0), INT64_MAX / 2); /* Far more buckets than the limit allows. */
    return true;
}

/* Rows outside the range are given all the same. They count as just before or just after it. */
static int64_t number_of_row(const Gapfill *gapfill, size_t row) {
    if (row == gapfill->count || gapfill->times[row] == INT64_MAX)
        return gapfill->bucket_count;
    Int128 number = number_in_range(gapfill, gapfill->times[row]);
    return (int64_t)MIN(MAX(number, -1), gapfill->bucket_count);
}

static bool starts_group(const Gapfill *gapfill, size_t row) {
    return row == 0 || row >= gapfill->count || gapfill->sorted.changes[row] == CHANGE_PREFIX;
}

typedef struct {
    int64_t number;        /* Of the row's own bucket. */
    int64_t before, after; /* How many buckets are missing. */
} Stretch;

static Stretch stretch_of(const Gapfill *gapfill, size_t row) {
    int64_t number = number_of_row(gapfill, row);
    int64_t previous = starts_group(gapfill, row) ? -1 : number_of_row(gapfill, row - 1);
    return (Stretch){number, MAX(number - previous - 1, 0),
                     starts_group(gapfill, row + 1) ? MAX(gapfill->bucket_count - number - 1, 0) : 0};
}

/* With neither groups nor rows, the whole range is missing: one stretch, which lacks a row of its own. */
static size_t stretch_count(const Gapfill *gapfill) {
    return gapfill->count > 0 ? gapfill->count : gapfill->key_count == 1;
}

static bool place_stretches(Gapfill *gapfill, Error *err) {
    Operator *self = &gapfill->base;
    uint64_t generated = 0;
    if ((gapfill->stretches = ARENA_ARRAY(&self->arena, uint64_t, stretch_count(gapfill) + 1, err)) == NULL)
        return false;
    for (size_t row = 0; row < stretch_count(gapfill); row++) {
        Stretch stretch = stretch_of(gapfill, row);
        generated += (uint64_t)(stretch.before + stretch.after);
        gapfill->stretches[row + 1] = generated + MIN(row + 1, gapfill->count);
        if (generated > MAX_GENERATED_ROWS) {
            error_set(err, SQLSTATE_LIMIT_EXCEEDED, "time_bucket_gapfill would add more than %d rows",
                      MAX_GENERATED_ROWS);
            return error_hint(err, "Use wider buckets or a shorter range of time.");
        }
        if (row % MORSEL_ROWS == 0 && !cancel_check(self->query->cancel, err))
            return false;
    }
    return true;
}

/* Preparing */

static bool sort_input(Gapfill *gapfill, Error *err) {
    Operator *self = &gapfill->base;
    uint32_t groups = gapfill->key_count - 1;
    SortKey *keys = ARENA_ARRAY(&self->arena, SortKey, gapfill->key_count, err);
    if (keys == NULL || !relation_seal(gapfill->relation, err))
        return false;
    for (uint32_t i = 0; i < groups; i++)
        keys[i].column = i + 1;
    keys[groups].column = BUCKET_COLUMN;
    gapfill->count = relation_size(gapfill->relation);
    return relation_sort(gapfill->relation, self, (Ordering){keys, groups + 1, groups, UINT64_MAX}, &gapfill->sorted,
                         err);
}

/* Reads the times, and marks each row that has a value as its own neighbour. */
static bool read_batch(Operator *self, Worker *worker, size_t index, Error *err) {
    Gapfill *gapfill = (Gapfill *)self;
    size_t begin = index * BATCH_ROWS;
    Picks picks = picks_of(gapfill->sorted.rows + begin, (uint32_t)MIN(gapfill->count - begin, BATCH_ROWS));
    Vector vector;
    if (!relation_read_flat(gapfill->relation, BUCKET_COLUMN, picks, &worker->scratch, &vector, err))
        return false;
    for (size_t i = 0; i < picks.count; i++) {
        Value time = vector_value(&vector, i);
        if (time.as.i == INT64_MAX)
            return error_out_of_range(gapfill->type, err);
        gapfill->times[begin + i] = time.null ? INT64_MAX : time.as.i;
    }
    for (uint32_t fill = 0; fill < self->plan->gapfill.fill_count; fill++) {
        const Neighbours *neighbours = &gapfill->neighbours[fill];
        if (!relation_read_codes(gapfill->relation, neighbours->column, picks, &worker->scratch, &vector, err))
            return false;
        for (size_t i = 0, row = begin; i < picks.count; i++, row++) {
            bool usable = !vector_is_null(&vector, i) && gapfill->times[row] != INT64_MAX;
            neighbours->earlier[row] = neighbours->later[row] = usable ? (uint32_t)row : NO_ROW;
        }
    }
    return true;
}

static bool link_neighbours(Operator *self, Worker *worker, size_t fill, Error *err) {
    const Gapfill *gapfill = (Gapfill *)self;
    const Neighbours *neighbours = &gapfill->neighbours[fill];
    for (size_t row = 1, back = gapfill->count - 1; row < gapfill->count; row++, back--) {
        if (neighbours->earlier[row] == NO_ROW && !starts_group(gapfill, row))
            neighbours->earlier[row] = neighbours->earlier[row - 1];
        if (neighbours->later[back - 1] == NO_ROW && !starts_group(gapfill, back))
            neighbours->later[back - 1] = neighbours->later[back];
        if (row % MORSEL_ROWS == 0 && !cancel_check(self->query->cancel, err))
            return false;
    }
    return true;
}

static bool read_input(Gapfill *gapfill, Error *err) {
    Operator *self = &gapfill->base;
    const GapfillPlan *plan = &self->plan->gapfill;
    size_t count = gapfill->count;
    if ((gapfill->times = arena_alloc(&self->arena, count * sizeof(int64_t), err)) == NULL ||
        (gapfill->neighbours = ARENA_ARRAY(&self->arena, Neighbours, plan->fill_count, err)) == NULL)
        return false;
    for (uint32_t i = 0; i < plan->fill_count; i++) {
        uint32_t *room = arena_alloc(&self->arena, 2 * count * sizeof *room, err);
        if (room == NULL)
            return false;
        gapfill->neighbours[i] =
            (Neighbours){column_list_include(&gapfill->held, plan->fills[i].from), room, room + count};
    }
    return operator_parallel(self, divide_up(count, BATCH_ROWS), read_batch, err) &&
           operator_parallel(self, plan->fill_count, link_neighbours, err);
}

/* Emitting */

typedef struct {
    uint32_t count;
    uint32_t owners[BATCH_ROWS]; /* The sorted row in whose stretch each lies. */
    int8_t sides[BATCH_ROWS];    /* -1 before that row, 0 for the row itself, 1 after it. */
    int64_t times[BATCH_ROWS];
    uint64_t nulls[MASK_WORDS];
} OutputRows;

static void lay_out(const Gapfill *gapfill, uint64_t begin, OutputRows *out) {
    size_t row = 0;
    for (size_t left = stretch_count(gapfill); left > 1; left -= left / 2)
        row += gapfill->stretches[row + left / 2] <= begin ? left / 2 : 0;
    for (size_t i = 0; i < out->count; row++) {
        Stretch stretch = stretch_of(gapfill, row);
        for (; i < out->count && begin + i < gapfill->stretches[row + 1]; i++) {
            int64_t offset = (int64_t)(begin + i - gapfill->stretches[row]) - stretch.before;
            int64_t time = offset == 0 ? gapfill->times[row] : time_in_range(gapfill, stretch.number + offset);
            out->owners[i] = (uint32_t)row;
            out->sides[i] = (int8_t)THREE_WAY(offset, 0);
            values_store(gapfill->type, out->times, out->nulls, i, (Value){{.i = time}, time == INT64_MAX});
        }
    }
}

/* The sorted row whose value serves row `i` from one side, -1 or 1; or NO_ROW. */
static uint32_t neighbour_of(const Gapfill *gapfill, const Neighbours *neighbours, const OutputRows *layout, size_t i,
                             int side) {
    uint32_t row = layout->owners[i];
    if (gapfill->count == 0 || (layout->sides[i] == side && (side > 0 || starts_group(gapfill, row))))
        return NO_ROW;
    if (mask_get(layout->nulls, i))
        return row;
    return side > 0 ? neighbours->later[row] : neighbours->earlier[row - (layout->sides[i] < 0)];
}

static bool read_neighbours(const Gapfill *gapfill, const Neighbours *neighbours, const OutputRows *layout, int side,
                            uint32_t *found, Arena *arena, Vector *out, Error *err) {
    uint32_t rows[BATCH_ROWS];
    for (size_t i = 0; i < layout->count; i++) {
        found[i] = neighbour_of(gapfill, neighbours, layout, i, side);
        rows[i] = found[i] != NO_ROW ? gapfill->sorted.rows[found[i]] : NO_ROW;
    }
    return relation_read_flat(gapfill->relation, neighbours->column, picks_of(rows, layout->count), arena, out, err);
}

static bool compute_fill(const Gapfill *gapfill, uint32_t fill, const OutputRows *layout, Arena *arena, Vector *out,
                         Error *err) {
    const Neighbours *neighbours = &gapfill->neighbours[fill];
    uint32_t earlier[BATCH_ROWS], later[BATCH_ROWS];
    Vector to;
    if (!read_neighbours(gapfill, neighbours, layout, -1, earlier, arena, out, err))
        return false;
    if (gapfill->base.plan->gapfill.fills[fill].method == FILL_LOCF)
        return true;
    ASSERT(out->type == TYPE_DOUBLE);
    double *values = (double *)out->values; /* The vector is a copy, so it may be changed. */
    uint64_t *nulls = ARENA_ARRAY(arena, uint64_t, MASK_WORDS, err);
    if (nulls == NULL || !read_neighbours(gapfill, neighbours, layout, 1, later, arena, &to, err))
        return false;
    for (size_t i = 0; i < layout->count; i++) {
        if (vector_is_null(out, i) || vector_is_null(&to, i)) {
            values_store(TYPE_DOUBLE, values, nulls, i, (Value){.null = true});
        } else if (gapfill->times[earlier[i]] != gapfill->times[later[i]]) {
            uint64_t start = (uint64_t)gapfill->times[earlier[i]];
            values[i] += (vector_value(&to, i).as.f - values[i]) * (double)((uint64_t)layout->times[i] - start) /
                         (double)((uint64_t)gapfill->times[later[i]] - start);
        }
    }
    out->nulls = mask_any(nulls, layout->count) ? nulls : NULL;
    return true;
}

static bool emit_batch(Gapfill *gapfill, Worker *worker, uint64_t begin, uint32_t count, Error *err) {
    const GapfillPlan *plan = &gapfill->base.plan->gapfill;
    OutputRows layout = {count};
    uint32_t of_group[BATCH_ROWS], own[BATCH_ROWS];
    Rows rows;
    Vector *vector = ARENA_ARRAY(&worker->scratch, Vector, gapfill->held.count + plan->fill_count, err);
    if (vector == NULL || !rows_create(worker, count, &rows, err))
        return false;
    lay_out(gapfill, begin, &layout);
    for (size_t i = 0; i < count; i++) {
        of_group[i] = gapfill->count > 0 ? gapfill->sorted.rows[layout.owners[i]] : NO_ROW;
        own[i] = layout.sides[i] == 0 ? of_group[i] : NO_ROW;
    }
    *vector = vector_flat(gapfill->type, layout.times, mask_any(layout.nulls, count) ? layout.nulls : NULL, count);
    rows.columns[plan->bucket] = vector++;
    for (uint32_t i = BUCKET_COLUMN + 1; i < gapfill->held.count; i++) {
        Picks picks = picks_of(i < gapfill->key_count ? of_group : own, count);
        if (!relation_read(gapfill->relation, i, picks, &worker->scratch, rows.columns[gapfill->held.ids[i]] = vector++,
                           err))
            return false;
    }
    for (uint32_t i = 0; i < plan->fill_count; i++)
        if (!compute_fill(gapfill, i, &layout, &worker->scratch, rows.columns[plan->fills[i].id] = vector++, err))
            return false;
    return operator_emit(&gapfill->base, worker, &rows, err);
}

static uint64_t output_size(const Gapfill *gapfill) { return gapfill->stretches[stretch_count(gapfill)]; }

static bool emit_morsel(Operator *self, Worker *worker, size_t index, Error *err) {
    Gapfill *gapfill = (Gapfill *)self;
    ArenaMark mark = arena_mark(&worker->scratch);
    uint64_t end = MIN((index + 1) * MORSEL_ROWS, output_size(gapfill));
    for (uint64_t begin = index * MORSEL_ROWS; begin < end; begin += BATCH_ROWS) {
        if (!emit_batch(gapfill, worker, begin, (uint32_t)MIN(end - begin, BATCH_ROWS), err))
            return false;
        arena_rewind(&worker->scratch, mark);
    }
    return true;
}

static bool gapfill_run(Operator *self, Error *err) {
    Gapfill *gapfill = (Gapfill *)self;
    self->keeps_rows = true;
    return operator_run(self->children[0], err) && sort_input(gapfill, err) && read_input(gapfill, err) &&
           find_range(gapfill, err) && place_stretches(gapfill, err) &&
           operator_produce(self, divide_up(output_size(gapfill), MORSEL_ROWS), emit_morsel, err);
}

static void gapfill_close(Operator *self) { relation_destroy(((Gapfill *)self)->relation); }

const OperatorClass gapfill_operator = {.name = "Gapfill",
                                        .size = sizeof(Gapfill),
                                        .open = gapfill_open,
                                        .run = gapfill_run,
                                        .consume = gapfill_consume,
                                        .close = gapfill_close};

static bool gapfill_parts(Plan *node, const PartVisitor *v) {
    const GapfillPlan *plan = &node->gapfill;
    for (uint32_t i = 0; i < plan->fill_count; i++)
        if (!visit_made(v, &plan->fills[i].id, 1) || !visit_read(v, &plan->fills[i].from, 1))
            return false;
    return visit_read(v, &plan->bucket, 1) && visit_read(v, plan->groups.ids, plan->groups.count);
}

static void describe_gapfill(PlanLine *line, const Plan *node) {
    line_column(line, node->gapfill.bucket);
    line_text(line, " every ");
    line_value(line, node->gapfill.width_type, node->gapfill.width);
    line_columns(line, node->gapfill.groups, "by ");
}

const NodeClass gapfill_node = NODE_CLASS("Gapfill", TAKES_ALL, PASSES_COLUMNS, gapfill_parts, describe_gapfill, 1);
