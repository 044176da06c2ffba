/* Spans from input in any order: all of it is held and sorted. Runs of small partitions become morsels, and a huge
 * partition is first prepared and then emitted by all threads together. */
#include "sql/exec/sort/relation_sort.h"
#include "sql/exec/window/group_limit.h"

enum { SPAN_USUAL = 8 * BATCH_ROWS, SPAN_MAX = 4 * STRIPE_ROWS, MORSEL_ROWS = 16 * BATCH_ROWS };

typedef struct SortedInput {
    ColumnList held; /* The passed columns first. */
    uint32_t *input_positions;
    Relation *relation;
    GroupLimit *group_limit; /* Or NULL. */
    Sorted order;
    uint32_t *cuts, cut_count; /* Where each span begins, and the end. */
    size_t first_cut;          /* Of the spans being emitted. */
    PreparedSpan shared;
} SortedInput;

static bool sorted_consume(Window *window, Worker *worker, Rows *rows, Error *err) {
    const SortedInput *input = window->sorted;
    uint64_t mask[MASK_WORDS];
    if (input->group_limit == NULL)
        return relation_append(input->relation, worker, rows, err);
    return group_limit_filter(input->group_limit, worker, rows, mask, err) &&
           relation_append_masked(input->relation, worker, rows, mask, err);
}

static void sorted_close(Window *window) {
    if (window->sorted != NULL) {
        group_limit_destroy(window->sorted->group_limit);
        relation_destroy(window->sorted->relation);
    }
}

typedef struct {
    const Window *window;
    const Span *span;
    const uint32_t *rows;
} Filling;

static bool fill_stripe(void *context, Worker *worker, size_t stripe, Error *err) {
    const Filling *filling = context;
    const SortedInput *input = filling->window->sorted;
    ArenaMark mark = arena_mark(&worker->scratch);
    for (size_t begin = stripe * STRIPE_ROWS, end = stripe_end(stripe, filling->span->count); begin < end;
         begin += BATCH_ROWS) {
        Picks picks = picks_of(filling->rows + begin, (uint32_t)MIN(end - begin, BATCH_ROWS));
        for (uint32_t i = 0; i < filling->window->inputs.count; i++) {
            Vector part, *column = &filling->span->columns[i];
            if (!relation_read_flat(input->relation, input->input_positions[i], picks, &worker->scratch, &part, err))
                return false;
            memcpy((char *)column->values + begin * type_width(part.type), part.values,
                   picks.count * type_width(part.type));
            if (part.nulls != NULL)
                memcpy((uint64_t *)column->nulls + begin / 64, part.nulls,
                       mask_words(picks.count) * sizeof *part.nulls);
            arena_rewind(&worker->scratch, mark);
        }
    }
    return true;
}

static bool make_span(const Window *window, Worker *alone, size_t cut, PreparedSpan *out, Error *err) {
    const SortedInput *input = window->sorted;
    Span *span = &out->span;
    uint32_t begin = input->cuts[cut];
    if (!span_start(window, alone, input->cuts[cut + 1] - begin, span, err))
        return false;
    for (uint32_t i = 0; i < window->inputs.count; i++) {
        const ColumnFacts *facts = relation_facts(input->relation, input->input_positions[i]);
        if (!column_create(facts->type, span->count, facts->has_nulls, span->arena, &span->columns[i], err))
            return false;
        span->columns[i].bounded = type_layout(facts->type) == LAYOUT_INT;
        span->columns[i].min = facts->min;
        span->columns[i].max = facts->max;
    }
    Filling filling = {window, span, input->order.rows + begin};
    return run_tasks(span->runner, divide_up(span->count, STRIPE_ROWS), fill_stripe, &filling, err) &&
           span_prepare(window, out, input->order.changes + begin, err);
}

/* `rows` are the span's, by their numbers in the relation. */
static bool emit_range(Window *window, const PreparedSpan *prepared, const uint32_t *rows, size_t begin, size_t end,
                       Worker *worker, Error *err) {
    ArenaMark mark = arena_mark(&worker->scratch);
    for (; begin < end && operator_is_wanted(&window->base); begin += BATCH_ROWS) {
        Rows out;
        Picks picks = picks_of(rows + begin, (uint32_t)MIN(end - begin, BATCH_ROWS));
        if (!rows_create(worker, picks.count, &out, err) ||
            !relation_read_first(window->sorted->relation, window->passed.count, worker, picks, &out, err) ||
            !span_compute(window, prepared, worker, (uint32_t)begin, &out, err) ||
            !operator_emit(&window->base, worker, &out, err))
            return false;
        arena_rewind(&worker->scratch, mark);
    }
    return true;
}

static bool emit_small_span(Operator *self, Worker *worker, size_t index, Error *err) {
    Window *window = (Window *)self;
    const SortedInput *input = window->sorted;
    size_t cut = input->first_cut + index;
    PreparedSpan prepared;
    arena_rewind(&window->arenas[worker->index].arena, (ArenaMark){0});
    return make_span(window, worker, cut, &prepared, err) &&
           emit_range(window, &prepared, input->order.rows + input->cuts[cut], 0, prepared.span.count, worker, err);
}

static bool emit_shared_part(Operator *self, Worker *worker, size_t index, Error *err) {
    const SortedInput *input = ((Window *)self)->sorted;
    return emit_range((Window *)self, &input->shared, input->order.rows + input->cuts[input->first_cut],
                      index * MORSEL_ROWS, MIN((index + 1) * MORSEL_ROWS, input->shared.span.count), worker, err);
}

static bool emit_huge_span(Window *window, Error *err) {
    SortedInput *input = window->sorted;
    for (size_t i = 0; i < window->base.query->worker_count; i++)
        arena_rewind(&window->arenas[i].arena, (ArenaMark){0});
    return make_span(window, NULL, input->first_cut, &input->shared, err) &&
           operator_produce(&window->base, divide_up(input->shared.span.count, MORSEL_ROWS), emit_shared_part, err);
}

/* A partition that takes a span past SPAN_USUAL is a span by itself. */
static bool cut_spans(SortedInput *input, Arena *arena, Error *err) {
    const Change *changes = input->order.changes;
    uint32_t count = relation_size(input->relation);
    for (uint32_t begin = 0; ARENA_PUSH(arena, input->cuts, input->cut_count, begin, err);) {
        if (begin == count)
            return true;
        uint32_t left = count - begin - 1;
        const Change *next =
            left > SPAN_USUAL ? memrchr(changes + begin + 1, CHANGE_PREFIX, SPAN_USUAL) : changes + count;
        if (next == NULL)
            next = memchr(changes + begin + 1, CHANGE_PREFIX, left);
        begin = next != NULL ? (uint32_t)(next - changes) : count;
    }
    return false;
}

static bool emit_spans(Window *window, Error *err) {
    SortedInput *input = window->sorted;
    size_t spans = input->cut_count - 1;
    /* A partition is shared out if it would keep one thread busy while the others have nothing to do. */
    size_t most =
        MIN(MAX(relation_size(input->relation) / window->base.query->worker_count / 4, STRIPE_ROWS), SPAN_MAX);
    for (size_t end = 0; end < spans && operator_is_wanted(&window->base); input->first_cut = end) {
        while (end < spans && input->cuts[end + 1] - input->cuts[end] <= most)
            end++;
        size_t small = end - input->first_cut;
        end += small == 0;
        if (!(small > 0 ? operator_produce(&window->base, small, emit_small_span, err) : emit_huge_span(window, err)))
            return false;
    }
    return true;
}

/* Chooses the columns to hold, and lists the keys by their positions among those. */
static bool plan_input(Window *window, Ordering *ordering, Error *err) {
    Operator *self = &window->base;
    const WindowPlan *plan = &self->plan->window;
    SortedInput *input = window->sorted = ARENA_NEW(&self->arena, SortedInput, err);
    SortKey *keys = NULL;
    *ordering = (Ordering){NULL, plan->partition.count + plan->order_count, plan->partition.count, UINT64_MAX};
    if (input == NULL ||
        (ordering->keys = keys = ARENA_ARRAY(&self->arena, SortKey, ordering->key_count, err)) == NULL ||
        (input->held.ids = ARENA_ARRAY(&self->arena, ColumnId, self->plan->children[0]->outputs.count, err)) == NULL ||
        (input->input_positions = ARENA_ARRAY(&self->arena, uint32_t, window->inputs.count, err)) == NULL)
        return false;
    for (uint32_t i = 0; i < window->passed.count; i++)
        column_list_include(&input->held, window->passed.ids[i]);
    for (uint32_t i = 0; i < window->inputs.count; i++)
        input->input_positions[i] = column_list_include(&input->held, window->inputs.ids[i]);
    for (uint32_t i = 0; i < ordering->key_count; i++) {
        keys[i] =
            i < plan->partition.count ? (SortKey){plan->partition.ids[i]} : plan->order[i - plan->partition.count];
        keys[i].column = column_list_include(&input->held, keys[i].column);
    }
    input->relation = relation_create(self, input->held, err);
    return input->relation != NULL &&
           (self->plan->method != METHOD_GROUP_LIMIT || (input->group_limit = group_limit_create(self, err)) != NULL);
}

static bool sorted_run(Window *window, Error *err) {
    Operator *self = &window->base;
    Ordering ordering;
    self->keeps_rows = true;
    return plan_input(window, &ordering, err) && operator_run(self->children[0], err) &&
           relation_seal(window->sorted->relation, err) &&
           relation_sort(window->sorted->relation, self, ordering, &window->sorted->order, err) &&
           cut_spans(window->sorted, &self->arena, err) && emit_spans(window, err);
}

const WindowMethod sorted_method = {sorted_run, sorted_consume, .close = sorted_close};
