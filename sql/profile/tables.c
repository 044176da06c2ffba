/* The history of profiles as system tables. */
#include "sql/profile/events.h"
#include <math.h>

static const Field operator_fields[] = {
    {"query_id", TYPE_BIGINT},        {"op_id", TYPE_INTEGER},         {"parent_id", TYPE_INTEGER},
    {"operator", TYPE_TEXT},          {"detail", TYPE_TEXT},           {"rows_in", TYPE_BIGINT},
    {"rows_out", TYPE_BIGINT},        {"cpu_ns", TYPE_BIGINT},         {"peak_bytes", TYPE_BIGINT},
    {"page_faults", TYPE_BIGINT},     {"cycles", TYPE_BIGINT},         {"instructions", TYPE_BIGINT},
    {"l1d_misses", TYPE_BIGINT},      {"llc_misses", TYPE_BIGINT},     {"dtlb_misses", TYPE_BIGINT},
    {"branch_misses", TYPE_BIGINT},   {"source", TYPE_TEXT},           {"method", TYPE_TEXT},
    {"blocks_read", TYPE_BIGINT},     {"blocks_skipped", TYPE_BIGINT}, {"blocks_summarised", TYPE_BIGINT},
    {"build_ns", TYPE_BIGINT},        {"probe_ns", TYPE_BIGINT},       {"retiring", TYPE_DOUBLE},
    {"bad_speculation", TYPE_DOUBLE}, {"frontend_bound", TYPE_DOUBLE}, {"backend_bound", TYPE_DOUBLE},
};

static const Field event_fields[] = {
    {"query_id", TYPE_BIGINT},    {"op_id", TYPE_INTEGER}, {"event", TYPE_TEXT},       {"value", TYPE_BIGINT},
    {"running_pct", TYPE_DOUBLE}, {"source", TYPE_TEXT},   {"exact_pct", TYPE_DOUBLE}, {"note", TYPE_TEXT},
};

static const Field advice_fields[] = {{"query_id", TYPE_BIGINT}, {"op_id", TYPE_INTEGER}, {"advice", TYPE_TEXT}};

static const Value null = {.null = true};

static Value value_of_figure(Figure figure) { return figure.known ? value_of_int(llround(figure.value)) : null; }
static Value value_of_percentage(double percentage) { return (Value){.as.f = round(percentage * 100) / 100}; }

typedef bool AddOperator(const Profile *profile, uint32_t id, RowList *rows, Error *err);

static bool add_operator(const Profile *profile, uint32_t id, RowList *rows, Error *err) {
    const ProfiledOperator *op = &profile->operators[id];
    Value values[COUNT_OF(operator_fields)] = {
        value_of_int(profile->query_id),
        value_of_int(id),
        op->parent != NO_PARENT ? value_of_int(op->parent) : null,
        value_of_string(op->name),
        value_of_string(op->detail),
        value_of_int((int64_t)op->rows_in),
        value_of_int((int64_t)op->rows_out),
        value_of_int(op->cpu_ns),
        value_of_int(op->peak_bytes),
        value_of_int(op->page_faults),
        value_of_figure(profile_figure(profile, op, METRIC_CYCLES)),
        value_of_figure(profile_figure(profile, op, METRIC_INSTRUCTIONS)),
        value_of_figure(profile_figure(profile, op, METRIC_L1D_MISSES)),
        value_of_figure(profile_figure(profile, op, METRIC_LLC_MISSES)),
        value_of_figure(profile_figure(profile, op, METRIC_DTLB_MISSES)),
        value_of_figure(profile_figure(profile, op, METRIC_BRANCH_MISSES)),
        value_of_string(origin_name(profile->origin)),
        value_of_string(op->method),
        value_of_int((int64_t)op->blocks_read),
        value_of_int((int64_t)op->blocks_skipped),
        value_of_int((int64_t)op->blocks_summarised),
        op->is_join ? value_of_int(op->build_ns) : null,
        op->is_join ? value_of_int(op->cpu_ns - op->build_ns) : null,
    };
    Topdown topdown;
    bool has_shares = profile_topdown(profile, op, &topdown);
    for (size_t node = 0; node < MAIN_NODES; node++)
        values[COUNT_OF(values) - MAIN_NODES + node] = has_shares ? (Value){.as.f = topdown.shares[node]} : null;
    return row_list_add(rows, values, err);
}

static bool add_events(const Profile *profile, uint32_t id, RowList *rows, Error *err) {
    const ProfiledOperator *op = &profile->operators[id];
    for (size_t i = 0; i < profile->event_count; i++) {
        const ProfiledEvent *event = &profile->events[i];
        Figure figure = op->figures[i];
        const char *why_not = event->refusal != NULL ? event->refusal->reason : figure.why_not;
        Value values[COUNT_OF(event_fields)] = {
            value_of_int(profile->query_id),
            value_of_int(id),
            value_of_string(event->name),
            value_of_figure(figure),
            event->refusal == NULL ? value_of_percentage(figure.running_pct) : null,
            value_of_string(origin_name(event->origin)),
            event->origin == ORIGIN_HARDWARE ? value_of_percentage(op->exact_pct) : null,
            figure.known ? null : value_of_string(why_not),
        };
        if (!row_list_add(rows, values, err))
            return false;
    }
    return true;
}

static bool add_advice(const Profile *profile, uint32_t id, RowList *rows, Error *err) {
    const char *advice = profile->operators[id].advice;
    Value values[] = {value_of_int(profile->query_id), value_of_int(id), value_of_string(advice)};
    return advice == NULL || row_list_add(rows, values, err);
}

static bool list_history(const Session *session, bool last_only, AddOperator *add, RowList *rows, Error *err) {
    ProfileList list;
    history_list(session, last_only, &list);
    bool ok = true;
    for (size_t i = last_only && list.count > 0 ? list.count - 1 : 0; i < list.count; i++)
        for (uint32_t id = 0; ok && id < list.profiles[i]->operator_count; id++)
            ok = add(list.profiles[i], id, rows, err);
    profile_list_release(&list);
    return ok;
}

static bool list_profiles(const Source *source, const Session *session, RowList *rows, Error *err) {
    return list_history(session, false, add_operator, rows, err);
}

static bool list_last_profile(const Source *source, const Session *session, RowList *rows, Error *err) {
    return list_history(session, true, add_operator, rows, err);
}

static bool list_events(const Source *source, const Session *session, RowList *rows, Error *err) {
    return list_history(session, false, add_events, rows, err);
}

static bool list_advice(const Source *source, const Session *session, RowList *rows, Error *err) {
    return list_history(session, false, add_advice, rows, err);
}

const SystemTable profile_tables[] = {
    {"profile", "Each operator of each recent profile.", SYSTEM_FIELDS(operator_fields), list_profiles},
    {"last_profile", "Each operator of this connection's latest profile.", SYSTEM_FIELDS(operator_fields),
     list_last_profile},
    {"profile_events", "Each event of each operator in sys.profile.", SYSTEM_FIELDS(event_fields), list_events},
    {"profile_advice", "Why an operator in sys.profile was slow, and what to do.", SYSTEM_FIELDS(advice_fields),
     list_advice},
    {0},
};
