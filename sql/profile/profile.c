/* Runs a query with a meter on each of its threads, and gathers their accounts into a profile.
 * The simulator is linked with its own `profile_query` and profiler's hooks, so nothing else may be exported here. */
#include "counters/perf/meter.h"
#include "sql/plan/explain.h"
#include "sql/plan/expr_tools.h"
#include "sql/profile/advice.h"
#include "sql/profile/draw.h"
#include "sql/profile/events.h"
#include "sql/profile/simulate.h"
#include <stdio.h>

/* A join probes while its first input runs, and builds for the rest of its time. */
typedef struct {
    uint32_t join; /* That this operator is the first input of; or NO_JOIN. */
    int64_t ticks; /* If this operator is a join. */
} Probing;

static const uint32_t NO_JOIN = UINT32_MAX;

struct Profiler {
    size_t worker_count;
    Probing *probings;          /* For each operator. */
    Meter *meters;              /* For each worker, with an account for each operator. */
    EventList asked;            /* The profile's events start with these. */
    Counting counting;          /* Of those of them that need perf_event. */
    int counted_as[MAX_EVENTS]; /* Each one's place there, or -1. */
    uint32_t in_this_run;       /* A bit for each of those places. */
    bool is_default;            /* The user has not chosen the events. */
};

/* Every profile has these, from the thread's own usage. */
static const char standard_events[] = "task-clock page-faults context-switches";

static int64_t ticks_so_far(const Profiler *profiler, uint32_t operator_id) {
    int64_t ticks = 0;
    for (size_t worker = 0; worker < profiler->worker_count; worker++)
        ticks += profiler->meters[worker].accounts[operator_id].ticks;
    return ticks;
}

typedef struct {
    Profiler *profiler;
    uint32_t join;
    ProfiledWork *work;
    void *context;
} ProbingInput;

/* Only the query's own thread runs before and after this. */
static bool run_probing_input(void *context) {
    const ProbingInput *input = context;
    int64_t before = ticks_so_far(input->profiler, input->join);
    bool ok = input->work(input->context);
    input->profiler->probings[input->join].ticks += ticks_so_far(input->profiler, input->join) - before;
    return ok;
}

bool profiler_charge(Profiler *profiler, size_t worker, uint32_t operator_id, ProfiledWork *work, void *context) {
    Meter *meter = &profiler->meters[worker];
    if (UNLIKELY(profiler->probings[operator_id].join == meter->current))
        return meter_charge(meter, operator_id, run_probing_input,
                            &(ProbingInput){profiler, meter->current, work, context});
    return meter_charge(meter, operator_id, work, context);
}

static bool is_join(const Operator *op) { return op != NULL && op->plan != NULL && op->plan->kind == PLAN_JOIN; }

bool profiler_run_morsel(Profiler *profiler, const Operator *op, uintptr_t kind, ProfiledWork *work, void *context) {
    return work(context);
}

void profiler_end_morsels(Profiler *profiler) {}

static bool comes_from_usage(const Event *event) { return usage_for_event((Usage){0}, event, &(int64_t){0}); }

static Profiler *profiler_create(const Query *query, Arena *arena, Error *err) {
    const Settings *settings = query->session->settings;
    bool use_hardware = settings->profile_source == PROFILE_AUTO || settings->profile_source == PROFILE_HARDWARE;
    Profiler *profiler = ARENA_NEW(arena, Profiler, err);
    if (profiler == NULL || !profile_choose_events(text_of(settings->profile_events), &profiler->asked, err))
        return NULL;
    Counting *counting = &profiler->counting;
    for (size_t i = 0; i < profiler->asked.count; i++) {
        const Event *event = &profiler->asked.events[i];
        bool is_counted = event_is_hardware(event) ? use_hardware : !comes_from_usage(event);
        profiler->counted_as[i] = is_counted ? (int)counting->list.count : -1;
        if (is_counted)
            counting->list.events[counting->list.count++] = *event;
    }
    counting_prepare(counting, THIS_THREAD, MODE_USER);
    profiler->is_default = profile_events_are_usual(text_of(settings->profile_events));
    return profiler;
}

static bool run_metered(Profiler *profiler, Query *query, Arena *arena, int64_t *wall_ns, Error *err) {
    Counting *counting = &profiler->counting;
    profiler->meters = arena_lines(arena, query->worker_count, sizeof(Meter), err);
    profiler->worker_count = query->worker_count;
    profiler->probings = ARENA_ARRAY(arena, Probing, query->operator_count, err);
    if (profiler->meters == NULL || profiler->probings == NULL)
        return false;
    for (uint32_t id = 0; id < query->operator_count; id++) {
        const Operator *op = query->operators[id];
        profiler->probings[id].join = is_join(op->parent) && op->parent->children[0] == op ? op->parent->id : NO_JOIN;
    }
    for (size_t i = 0; i < query->worker_count; i++)
        if (!meter_create(&profiler->meters[i], query->operator_count, counting->plan.count > 0 ? counting : NULL,
                          arena, err))
            return false;
    query->profiler = profiler;
    int64_t start = clock_ns();
    bool ok = query_run(query, err);
    *wall_ns = clock_ns() - start;
    query->profiler = NULL;
    /* A sum that lacks a thread would be wrong, so one thread's refusal holds for all. */
    for (size_t worker = 0; worker < query->worker_count; worker++) {
        int refusal = meter_finish(&profiler->meters[worker]);
        for (size_t i = 0; refusal != 0 && i < counting->list.count; i++)
            if (has_bit(profiler->in_this_run, i) && counting->refusals[i] == 0)
                counting->refusals[i] = refusal;
    }
    return ok;
}

static bool refuse(Profile *profile, ProfiledEvent *event, Refusal refusal, Error *err) {
    event->refusal = arena_copy(&profile->arena, &refusal, sizeof refusal, err);
    return event->refusal != NULL;
}

static bool describe_event(const Profiler *profiler, size_t index, Profile *profile, Error *err) {
    const Event *event = &profiler->asked.events[index];
    ProfiledEvent *out = &profile->events[profile->event_count++];
    /* The kernel's share is not the operator's own count, and callgrind cannot see it. */
    Metric metric = event->kernel_only ? METRIC_NONE : event->metric;
    *out = (ProfiledEvent){.name = arena_string(&profile->arena, text_of(event->name), err), .metric = metric};
    if (out->name == NULL || comes_from_usage(event) || profiler->counted_as[index] >= 0)
        return out->name != NULL;
    return refuse(profile, out, (Refusal){"profile_source leaves out the hardware", ""}, err);
}

static bool describe_events(const Profiler *profiler, const EventList *standard, Profile *profile, Error *err) {
    profile->events = ARENA_ARRAY(&profile->arena, ProfiledEvent, profiler->asked.count + standard->count, err);
    if (profile->events == NULL)
        return false;
    for (size_t i = 0; i < profiler->asked.count; i++)
        if (!describe_event(profiler, i, profile, err))
            return false;
    for (size_t i = 0; i < standard->count; i++) {
        const char *name = arena_string(&profile->arena, text_of(standard->events[i].name), err);
        if (name == NULL)
            return false;
        profile->events[profile->event_count++] = (ProfiledEvent){name, METRIC_NONE, ORIGIN_SOFTWARE, true};
    }
    return true;
}

/* The standard events that were not asked for too. */
static bool list_standard_events(const EventList *asked, EventList *out, Error *err) {
    out->count = 0;
    if (!event_list_add(NULL, text_of(standard_events), out, err))
        return false;
    for (size_t i = 0; i < asked->count; i++)
        for (size_t j = 0; j < out->count; j++)
            if (text_is(text_of(asked->events[i].name), out->events[j].name))
                out->events[j] = out->events[--out->count];
    return true;
}

static Figure usage_figure(Usage usage, const Event *event) {
    int64_t value = 0;
    bool known = usage_for_event(usage, event, &value);
    return (Figure){known, (double)value, 100};
}

static Figure counted_figure(const Profiler *profiler, const Query *query, uint32_t id, size_t event) {
    Share sum = {0};
    for (size_t worker = 0; worker < query->worker_count; worker++) {
        Share share = profiler->meters[worker].accounts[id].shares[event];
        sum = (Share){sum.value + share.value, sum.enabled + share.enabled, sum.running + share.running,
                      sum.elsewhere + share.elsewhere};
    }
    Count count = {(uint64_t)(sum.value + 0.5), (uint64_t)(sum.enabled + 0.5), (uint64_t)(sum.running + 0.5),
                   (uint64_t)(sum.elsewhere + 0.5)};
    Figure figure = {.running_pct = count_running_pct(count)};
    figure.why_not = count_scale(&profiler->counting, event, count, &figure.value);
    figure.known = figure.why_not == NULL;
    return figure;
}

/* Each operator's figure for one of the events that this run counted. */
static bool gather_event(const Profiler *profiler, const Query *query, size_t index, Profile *profile, Error *err) {
    const Counting *counting = &profiler->counting;
    size_t counted = (size_t)profiler->counted_as[index];
    ProfiledEvent *event = &profile->events[index];
    if (counting->refusals[counted] != 0)
        return refuse(profile, event, refusal_explain(counting->refusals[counted], THIS_THREAD), err);
    for (size_t worker = 0; worker < query->worker_count; worker++) {
        const char *flaw = meter_flaw(&profiler->meters[worker], counted);
        if (flaw != NULL) {
            Refusal refusal = {.remedy = "counterdb doctor checks this machine's counters."};
            snprintf(refusal.reason, sizeof refusal.reason, "%s", flaw);
            return refuse(profile, event, refusal, err);
        }
    }
    if (event_is_hardware(&counting->list.events[counted]))
        event->origin = profile->origin = ORIGIN_HARDWARE;
    event->is_partial = counting_is_partial(counting, counted);
    for (uint32_t id = 0; id < profile->operator_count; id++)
        profile->operators[id].figures[index] = counted_figure(profiler, query, id, counted);
    return true;
}

static bool gather_events(const Profiler *profiler, const Query *query, Profile *profile, Error *err) {
    profile->runs++;
    for (size_t i = 0; i < profiler->asked.count; i++)
        if (profiler->counted_as[i] >= 0 && has_bit(profiler->in_this_run, (size_t)profiler->counted_as[i]) &&
            !gather_event(profiler, query, i, profile, err))
            return false;
    return true;
}

static void gather_costs(const Profiler *profiler, const EventList *standard, const Query *query, uint32_t id,
                         ProfiledOperator *out) {
    Account sum = {0};
    for (size_t worker = 0; worker < query->worker_count; worker++) {
        const Account *account = &profiler->meters[worker].accounts[id];
        sum.ticks += account->ticks;
        sum.exact_ticks += account->exact_ticks;
        sum.usage = usage_add(sum.usage, 1, account->usage);
    }
    out->cpu_ns = sum.usage.cpu_ns = (int64_t)((double)MAX(sum.ticks, 0) / ticks_per_ns());
    out->is_join = is_join(query->operators[id]);
    out->build_ns =
        out->cpu_ns - MIN((int64_t)((double)MAX(profiler->probings[id].ticks, 0) / ticks_per_ns()), out->cpu_ns);
    out->page_faults = sum.usage.minor_faults + sum.usage.major_faults;
    out->exact_pct = sum.exact_ticks < sum.ticks ? 100.0 * (double)sum.exact_ticks / (double)sum.ticks : 100;
    Figure *figure = out->figures;
    for (size_t i = 0; i < profiler->asked.count; i++)
        *figure++ = profiler->counted_as[i] >= 0 ? (Figure){0} : usage_figure(sum.usage, &profiler->asked.events[i]);
    for (size_t i = 0; i < standard->count; i++)
        *figure++ = usage_figure(sum.usage, &standard->events[i]);
}

static const char *operator_name(const Operator *op) {
    return op->plan != NULL ? explain_name(op->plan) : op->parent != NULL ? op->class->name : op->query->sink->name;
}

static bool describe_operator(const Operator *op, Profile *profile, ProfiledOperator *out, Arena *scratch, Error *err) {
    const Query *query = op->query;
    const char *detail = op->plan != NULL ? explain_detail(query->plan, op->plan, scratch, err) : "";
    if (detail == NULL)
        return false;
    out->parent = op->parent != NULL ? (int32_t)op->parent->id : NO_PARENT;
    out->name = arena_string(&profile->arena, text_of(operator_name(op)), err);
    out->detail = arena_string(&profile->arena, text_of(detail), err);
    out->method = op->method != NULL ? arena_string(&profile->arena, text_of(op->method), err) : NULL;
    out->figures = ARENA_ARRAY(&profile->arena, Figure, profile->event_count, err);
    out->peak_bytes = (int64_t)op->budget.peak;
    for (const OperatorCounts *counts = op->counts; counts < op->counts + query->worker_count; counts++) {
        out->rows_in += counts->rows_in;
        out->rows_out += counts->rows_out;
        out->blocks_read += counts->blocks_read;
        out->blocks_skipped += counts->blocks_skipped;
        out->blocks_summarised += counts->blocks_summarised;
    }
    if (op->plan == NULL && out->rows_out == 0) /* It keeps its rows, or hands them out of the query. */
        out->rows_out = out->rows_in;
    out->rows_counted = MAX(out->rows_in, out->rows_out);
    return out->name != NULL && out->detail != NULL && (op->method == NULL || out->method != NULL) &&
           out->figures != NULL;
}

static bool gather(const Profiler *profiler, const Query *query, Profile *profile, Arena *scratch, Error *err) {
    EventList standard;
    profile->connection_id = query->session->connection_id;
    profile->peak_bytes = (int64_t)query->budget.peak;
    profile->user = arena_string(&profile->arena, text_of(query->session->user), err);
    profile->operators = ARENA_ARRAY(&profile->arena, ProfiledOperator, query->operator_count, err);
    profile->operator_count = query->operator_count;
    if (profile->user == NULL || profile->operators == NULL ||
        !list_standard_events(&profiler->asked, &standard, err) || !describe_events(profiler, &standard, profile, err))
        return false;
    for (size_t worker = 0; worker < query->worker_count; worker++)
        profile->threads += profiler->meters[worker].turn_start != 0;
    for (uint32_t id = 0; id < query->operator_count; id++) {
        if (!describe_operator(query->operators[id], profile, &profile->operators[id], scratch, err))
            return false;
        gather_costs(profiler, &standard, query, id, &profile->operators[id]);
    }
    return true;
}

static bool is_repeatable(const Plan *step, void *context) {
    return step->kind != PLAN_SOURCE || step->source.source->repeatable;
}

static bool run_again(Profiler *profiler, const Query *first, Profile *profile, Arena *scratch, Error *err) {
    const Session *session = first->session;
    QuerySetting setting = {session, session->cancel, session->pool, session->budget};
    Query *query = query_create(first->plan, first->sink, setting, err);
    bool ok = query != NULL && run_metered(profiler, query, scratch, &(int64_t){0}, err) &&
              gather_events(profiler, query, profile, err);
    query_destroy(query);
    return ok;
}

/* Groups that do not fit together take turns of some milliseconds, and a short operator may miss them all. So the usual
 * events are counted in as many runs as that takes, if the statement can be run again. */
static bool measure(Query *query, const ProfileRequest *request, Profile *profile, Arena *scratch, Error *err) {
    Profiler *profiler = profiler_create(query, scratch, err);
    if (profiler == NULL)
        return false;
    Counting *counting = &profiler->counting;
    bool may_repeat = profiler->is_default && !request->writes && plan_walk(query->plan, is_repeatable, NULL);
    profiler->in_this_run = may_repeat ? counting_narrow(counting, UINT32_MAX) : UINT32_MAX;
    bool ok = run_metered(profiler, query, scratch, &profile->wall_ns, err) &&
              gather(profiler, query, profile, scratch, err) && gather_events(profiler, query, profile, err);
    for (uint32_t left = ~profiler->in_this_run; ok && left != 0; left &= ~profiler->in_this_run) {
        profiler->in_this_run = counting_narrow(counting, left);
        ok = run_again(profiler, query, profile, scratch, err);
    }
    return ok;
}

bool profile_query(Query *query, const ProfileRequest *request, Buffer *out, Error *err) {
    const Session *session = query->session;
    Arena scratch = {.budget = session->budget};
    Profile *profile = profile_create(session->profiles, err);
    bool ok =
        profile != NULL && measure(query, request, profile, &scratch, err) && advise(query, profile, &scratch, err);
    if (ok) {
        int64_t source = session->settings->profile_source;
        profile->query_id = request->query_id;
        if (source == PROFILE_SIMULATED || (source == PROFILE_AUTO && profile->origin != ORIGIN_HARDWARE))
            ok = simulate_query(query, request, profile, &scratch, err);
    }
    ok = ok && draw_profile(profile, request->width, out, err);
    if (ok)
        history_add(session->profiles, profile);
    profile_release(profile);
    arena_reset(&scratch);
    return ok;
}
