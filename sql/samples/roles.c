#include "sql/samples/roles.h"
#include <stdlib.h>

enum { EVENT_RECORDING, EVENT_NAME, EVENT_CPU_TYPE };

/* An event that suits an input. */
typedef struct {
    RoleList *roles; /* The event's. */
    Role role;       /* In its own lane. */
    Text kind;
    bool any_pmu, any_mode;
} Match;

/* One recording's. */
typedef struct {
    Formulas *formulas;
    Arena *arena;
    Match *items;
    size_t count;
} Matches;

static bool same_mode(Lane a, Lane b) { return strcmp(a.mode.letters, b.mode.letters) == 0; }
static bool same_lane(Lane a, Lane b) { return text_equal(a.pmu, b.pmu) && same_mode(a, b); }

static uint32_t rank_for(const FormulaInput *input, EventName name, Text kind, Text cpu_type) {
    bool has_pmu = name.pmu.size >= input->pmu.size && text_equal((Text){name.pmu.data, input->pmu.size}, input->pmu);
    if (!has_pmu || (input->cpus.size > 0 && word_place(input->cpus, cpu_type) == 0) ||
        (input->mode.letters[0] != '\0' && strcmp(input->mode.letters, event_mode_of(name.modifiers).letters) != 0))
        return 0;
    if (input->count.name.size > 0)
        return named_count_rank(input->count, name.base, kind);
    return kind.size == input->kind.size && strncasecmp(kind.data, input->kind.data, kind.size) == 0;
}

/* Numbered boxes of the uncore, such as uncore_imc_0, each have a lane too. */
static Match match_of(const FormulaInput *input, EventName name, Text kind) {
    bool has_lane = pmu_is_side(name.pmu) || (name.pmu.size > 0 && ascii_is_digit(name.pmu.data[name.pmu.size - 1]));
    Match match = {NULL, .kind = kind};
    EventMode mode = event_mode_of(name.modifiers);
    match.any_pmu = has_lane ? text_equal(input->pmu, name.pmu) : event_is_off_core(name, kind);
    match.any_mode = input->mode.letters[0] != '\0' || text_ends(kind, "-clock") ||
                     (event_is_off_core(name, kind) && mode.letters[0] == '\0');
    match.role.lane =
        (Lane){has_lane && !match.any_pmu ? name.pmu : text_of(""), match.any_mode ? (EventMode){""} : mode};
    return match;
}

static bool add_matches(Matches *self, const Value *event, RoleList *roles, Error *err) {
    EventName name = event_name_split(event[EVENT_NAME].as.text);
    Text kind = event_kind_of(name.base);
    for (uint32_t i = 0; i < self->formulas->input_count; i++) {
        const FormulaInput *input = &self->formulas->inputs[i];
        uint32_t rank = rank_for(input, name, kind, event[EVENT_CPU_TYPE].as.text);
        if (rank == 0)
            continue;
        Match match = match_of(input, name, kind);
        match.roles = roles;
        match.role = (Role){i, rank, match.role.lane};
        if (!ARENA_PUSH(self->arena, self->items, self->count, match, err))
            return false;
    }
    return true;
}

/* For a user without privileges perf adds ":u" to some names only. So a recording that has each event once, either
 * bare or with ":u", has one mode. */
static void merge_user_mode(Matches *self) {
    Lane user = {.mode.letters = "u"};
    bool any_user = false;
    for (const Match *a = self->items; a < self->items + self->count; a++) {
        if (a->role.lane.mode.letters[0] == '\0')
            continue;
        if (!same_mode(a->role.lane, user))
            return;
        any_user = true;
        for (const Match *b = self->items; b < self->items + self->count; b++)
            if (!b->any_mode && !same_mode(b->role.lane, user) && text_equal(a->kind, b->kind))
                return;
    }
    for (size_t i = 0; any_user && i < self->count; i++)
        self->items[i].role.lane.mode = user.mode;
}

static bool fits(const Match *match, const Term *term, Lane lane) {
    return match->role.input == term->index && (match->any_pmu || text_equal(match->role.lane.pmu, lane.pmu)) &&
           (match->any_mode || same_mode(match->role.lane, lane));
}

typedef enum { INCOMPLETE, ONLY_GUESTS, COMPLETE } Coverage;

static Coverage coverage_of(const Matches *self, const Formula *formula, Lane lane) {
    Coverage whole = ONLY_GUESTS;
    for (const Term *term = formula->terms; term < formula->terms + formula->term_count; term++) {
        Coverage part = term->kind == TERM_DURATION ? ONLY_GUESTS : INCOMPLETE;
        for (size_t i = 0; term->kind == TERM_INPUT && i < self->count && part != COMPLETE; i++)
            if (fits(&self->items[i], term, lane))
                part = same_lane(self->items[i].role.lane, lane) ? COMPLETE : ONLY_GUESTS;
        for (uint32_t i = 0; term->kind == TERM_METRIC && i < self->formulas->items[term->index].alternatives; i++) {
            Coverage alternative = coverage_of(self, &self->formulas->items[term->index + i], lane);
            part = MAX(part, alternative);
        }
        if (part == INCOMPLETE)
            return INCOMPLETE;
        whole = MAX(whole, part);
    }
    return whole;
}

static bool give_role(const Matches *self, const Match *match, Lane lane, Error *err) {
    RoleList *roles = match->roles;
    for (size_t i = 0; i < roles->count; i++)
        if (roles->items[i].input == match->role.input && same_lane(roles->items[i].lane, lane))
            return true;
    Role role = {match->role.input, match->role.rank, lane, !same_lane(match->role.lane, lane)};
    return ARENA_PUSH(self->arena, roles->items, roles->count, role, err);
}

static bool feed_formula(const Matches *self, Formula *formula, Lane lane, Error *err) {
    formula->computable = true;
    for (const Term *term = formula->terms; term < formula->terms + formula->term_count; term++) {
        for (size_t i = 0; term->kind == TERM_INPUT && i < self->count; i++)
            if (fits(&self->items[i], term, lane) && !give_role(self, &self->items[i], lane, err))
                return false;
        Formula *metric = &self->formulas->items[term->kind == TERM_METRIC ? term->index : 0];
        for (uint32_t i = 0; term->kind == TERM_METRIC && i < metric->alternatives; i++)
            if (coverage_of(self, metric + i, lane) != INCOMPLETE && !feed_formula(self, metric + i, lane, err))
                return false;
    }
    return true;
}

static bool opens_lane(const Matches *self, const Match *match) {
    const Match *first = self->items;
    while (!same_lane(first->role.lane, match->role.lane))
        first++;
    return first == match;
}

/* A named count always has its role. Any other event has one only where it completes a formula. */
static bool give_roles(const Matches *self, Error *err) {
    Formulas *formulas = self->formulas;
    for (const Match *match = self->items; match < self->items + self->count; match++) {
        Lane lane = match->role.lane;
        if (match->role.input < formulas->named_count && !give_role(self, match, lane, err))
            return false;
        for (size_t i = opens_lane(self, match) ? 0 : formulas->count; i < formulas->count; i++)
            if (coverage_of(self, &formulas->items[i], lane) == COMPLETE &&
                !feed_formula(self, &formulas->items[i], lane, err))
                return false;
    }
    return true;
}

static bool same_events(Value *const *a, Value *const *b, size_t count) {
    bool same = true;
    for (size_t i = 0; same && i < count; i++)
        same = text_equal(a[i][EVENT_NAME].as.text, b[i][EVENT_NAME].as.text) &&
               text_equal(a[i][EVENT_CPU_TYPE].as.text, b[i][EVENT_CPU_TYPE].as.text);
    return same;
}

static bool number_lanes(Roles *self, RoleList roles, Arena *arena, Error *err) {
    for (size_t i = 0; i < roles.count; i++) {
        Role *role = &roles.items[i];
        while (role->lane_number < self->lane_count && !same_lane(self->lanes[role->lane_number], role->lane))
            role->lane_number++;
        if (role->lane_number == self->lane_count && !ARENA_PUSH(arena, self->lanes, self->lane_count, role->lane, err))
            return false;
    }
    return true;
}

/* Most recordings have the events of the one before, and share its roles. */
static bool assign_roles(Roles *self, Formulas *formulas, Arena *arena, Error *err) {
    Value *const *events = self->events.rows;
    for (FormulaInput *input = formulas->inputs; input < formulas->inputs + formulas->input_count; input++)
        if (input->count.name.size > 0)
            named_count_find_natives(&input->count);
    for (size_t previous = 0, begin = 0, end = 0; begin < self->events.count; previous = begin, begin = end) {
        while (end < self->events.count && events[end][EVENT_RECORDING].as.i == events[begin][EVENT_RECORDING].as.i)
            end++;
        if (end - begin == begin - previous && same_events(events + previous, events + begin, end - begin)) {
            memcpy(self->lists + begin, self->lists + previous, (end - begin) * sizeof(RoleList));
            continue;
        }
        Matches matches = {formulas, arena};
        for (size_t i = begin; i < end; i++)
            if (!add_matches(&matches, events[i], &self->lists[i], err))
                return false;
        merge_user_mode(&matches);
        if (!give_roles(&matches, err))
            return false;
        for (size_t i = begin; i < end; i++)
            if (!number_lanes(self, self->lists[i], arena, err))
                return false;
    }
    return true;
}

bool roles_find(Operator *op, const Table *table, const char *condition, Formulas *formulas, Roles *out, Error *err) {
    *out = (Roles){0};
    SqlWriter sql = sql_writer(op->query->session, err);
    SQL_WRITE(&sql, "SELECT recording, event, coalesce(cpu_type, '') FROM (SELECT DISTINCT recording, event FROM ");
    sql_write_quoted(&sql, table_schema(table)->name, '"');
    SQL_WRITE(&sql,
              " WHERE recording IS NOT NULL AND event IS NOT NULL AND %s) AS events"
              " LEFT JOIN (SELECT recording, max(cpu_type) AS cpu_type FROM ",
              condition);
    run_log_write(op->query->session, table, &sql);
    SQL_WRITE(&sql,
              " WHERE cpu_type IS NOT NULL GROUP BY recording) AS cpus USING (recording) ORDER BY recording, event");
    return query_rows(op, &sql, &out->events) &&
           (out->lists = ARENA_ARRAY(&op->arena, RoleList, out->events.count + 1, err)) != NULL &&
           assign_roles(out, formulas, &op->arena, err);
}

static int compare_events(const void *a, const void *b) {
    const Value *one = *(Value *const *)a, *other = *(Value *const *)b;
    int order = THREE_WAY(one[EVENT_RECORDING].as.i, other[EVENT_RECORDING].as.i);
    return order != 0 ? order : text_compare(one[EVENT_NAME].as.text, other[EVENT_NAME].as.text);
}

RoleList roles_of(const Roles *self, Value recording, Value event) {
    Value wanted[] = {recording, event}, *key = wanted;
    if (recording.null || event.null || self->events.count == 0)
        return (RoleList){0};
    Value **found =
        (Value **)bsearch((void *)&key, (void *)self->events.rows, self->events.count, sizeof(Value *), compare_events);
    return found != NULL ? self->lists[found - self->events.rows] : (RoleList){0};
}
