#include "counters/perf/meter.h"
#include <errno.h>
#include <float.h>

enum {
    CPU_CLOCK_PERIOD_NS = 400000, /* And after a turn of an eighth of that, which may hide a sleep. */

    BRIEF_CALL_NS = 600,
    FAULT_NS = 700,          /* No page fault is served faster. */
    HEAD_START_NS = 1000000, /* The allowances start as if this had gone by, so a short query is read exactly. */
    THRIFT = 64,             /* Each instrument may take one part in so many of the time. */
    BURST = 16,              /* Readings */
};

/* One in a prime is timed, so as not to beat with a pattern in the data. */
enum { BRIEF_STREAK = 12, UNTIMED_CALLS = 10, LONG_STREAK = 32, MORE_UNTIMED_CALLS = 40 };

/* Time for readings builds up as time passes. `paid_until` is when those so far will have been earned. */
typedef struct {
    int64_t paid_until, cost;
} Allowance;

typedef struct Instruments {
    bool started;
    double ticks_per_ns;
    int64_t head_start, cpu_clock_period;

    int64_t cpu_clock_read_at; /* In ticks. */
    Usage usage;
    Allowance for_faults;
    int64_t longest_turn; /* Since faults were read. */
    uint32_t longest_account;

    const Counting *counting; /* NULL if no counters are open. */
    int refusal;
    CounterSet counters;
    Count last[MAX_EVENTS];
    uint64_t own_cost[MAX_EVENTS]; /* What a reading itself adds to each. */
    const char *flaws[MAX_EVENTS];
    Allowance for_counters;
    bool in_burst; /* The turn began with a reading, and will end with one. */
} Instruments;

bool meter_create(Meter *meter, uint32_t account_count, const Counting *counting, Arena *arena, Error *err) {
    size_t event_count = counting != NULL ? counting->list.count : 0;
    *meter = (Meter){.current = account_count, .idle = account_count};
    /* The spare accounts keep other threads' out of these cache lines. */
    meter->accounts = ARENA_ARRAY(arena, Account, account_count + 3, err);
    Share *shares = ARENA_ARRAY(arena, Share, (account_count + 1) * event_count + 1, err);
    meter->instruments = ARENA_NEW(arena, Instruments, err);
    if (meter->accounts == NULL || shares == NULL || meter->instruments == NULL)
        return false;
    for (size_t i = 0; i <= account_count; i++)
        meter->accounts[i].shares = shares + i * event_count;
    meter->instruments->counting = counting;
    meter->instruments->ticks_per_ns = ticks_per_ns();
    return true;
}

int meter_finish(Meter *meter) {
    counter_set_close(&meter->instruments->counters);
    return meter->instruments->refusal;
}

const char *meter_flaw(const Meter *meter, size_t event) { return meter->instruments->flaws[event]; }

/* Gives the time at which the reading that began at `start` has ended. */
static int64_t spend(const Instruments *with, Allowance *allowance, int64_t start) {
    int64_t end = ticks_now();
    /* An interrupt within a reading says nothing of the next one. */
    allowance->cost = allowance->cost == 0 ? end - start : MIN(end - start, 2 * allowance->cost);
    allowance->paid_until = MAX(allowance->paid_until, end - with->head_start) + allowance->cost * THRIFT;
    return end;
}

static void read_cpu_clock(Meter *meter, int64_t turn, int64_t now) {
    Instruments *with = meter->instruments;
    int64_t cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    int64_t away =
        now - with->cpu_clock_read_at - (int64_t)((double)(cpu_ns - with->usage.cpu_ns) * with->ticks_per_ns);
    if (away > meter->long_turn)
        meter->accounts[meter->current].ticks -= MIN(away, turn);
    with->usage.cpu_ns = cpu_ns;
    with->cpu_clock_read_at = now;
}

/* Tells whether there were any. */
static bool read_faults(Meter *meter) {
    Instruments *with = meter->instruments;
    Usage usage = thread_faults(), *charged = &meter->accounts[with->longest_account].usage;
    usage.cpu_ns = with->usage.cpu_ns;
    *charged = usage_add(*charged, 1, usage_add(usage, -1, with->usage));
    bool any = usage.minor_faults != with->usage.minor_faults;
    with->usage = usage;
    with->longest_turn = 0;
    return any;
}

static void add_share(Share *share, Count count, double of_value, double of_time) {
    share->value += (double)count.value * of_value;
    share->enabled += (double)count.enabled * of_time;
    share->running += (double)count.running * of_time;
    share->elsewhere += (double)count.elsewhere * of_time;
}

static double unshared_ticks(const Account *account) { return (double)MAX(account->ticks - account->shared_ticks, 0); }

/* In proportion to what the account would have counted, at the rate that it has shown or else at the usual one. A rare
 * event may have shown itself in no burst, so time has a small say of its own. */
static double weight(const Account *account, size_t event, double usual_rate) {
    const Share *share = &account->shares[event];
    double rate = share->exact_ticks > 0 ? share->exact / share->exact_ticks : usual_rate;
    return unshared_ticks(account) * (rate + usual_rate / 100 + DBL_MIN);
}

static void divide(Meter *meter, size_t event, Count count) {
    Account *first = meter->accounts, *last = first + meter->idle;
    double ticks = 0, weights = 0;
    for (const Account *account = first; account <= last; account++)
        ticks += unshared_ticks(account);
    double usual_rate = (double)count.value / MAX(ticks * count_running_pct(count) / 100, 1);
    for (const Account *account = first; account <= last; account++)
        weights += weight(account, event, usual_rate);
    for (Account *account = first; ticks > 0 && account <= last; account++)
        add_share(&account->shares[event], count, weight(account, event, usual_rate) / weights,
                  unshared_ticks(account) / ticks);
    if (ticks == 0)
        add_share(&meter->accounts[meter->current].shares[event], count, 1, 1);
}

static void read_counters(Meter *meter) {
    Instruments *with = meter->instruments;
    Account *current = &meter->accounts[meter->current];
    Count now[MAX_EVENTS];
    counter_set_read(&with->counters, now);
    for (size_t i = 0; i < with->counting->list.count; i++) {
        Count count = count_since(with->last[i], now[i]);
        with->last[i] = now[i];
        if (with->flaws[i] == NULL)
            with->flaws[i] = count_flaw(with->counting, i, count);
        count.value -= MIN(count.value, with->own_cost[i]);
        if (with->in_burst) {
            add_share(&current->shares[i], count, 1, 1);
            current->shares[i].exact += (double)count.value;
            current->shares[i].exact_ticks += unshared_ticks(current) * count_running_pct(count) / 100;
        } else {
            divide(meter, i, count);
        }
    }
    if (with->in_burst)
        current->exact_ticks += current->ticks - current->shared_ticks;
    current->shared_ticks = current->ticks;
    for (size_t i = 0; !with->in_burst && i <= meter->idle; i++)
        meter->accounts[i].shared_ticks = meter->accounts[i].ticks;
}

static void open_counters(Meter *meter) {
    Instruments *with = meter->instruments;
    Error ignored;
    Target target = THIS_THREAD;
    target.with_rdpmc = true;
    if (!counter_set_open(&with->counters, with->counting, target, &ignored)) {
        with->refusal = errno;
        with->counting = NULL;
        return;
    }
    with->in_burst = true;
    uint64_t least[MAX_EVENTS];
    memset(least, 0xff, sizeof least);
    for (int round = 0; round < 4; round++) {
        Count before[MAX_EVENTS];
        memcpy(before, with->last, with->counting->list.count * sizeof *before);
        read_counters(meter);
        for (size_t i = 0; round > 0 && i < with->counting->list.count; i++)
            least[i] = MIN(least[i], with->last[i].value - before[i].value);
    }
    memcpy(with->own_cost, least, sizeof least);
    memset(meter->accounts[meter->idle].shares, 0, with->counting->list.count * sizeof(Share));
}

/* On the metered thread, when its first turn begins. */
static void start(Meter *meter) {
    Instruments *with = meter->instruments;
    meter->accounts[meter->idle].ticks = 0;
    meter->long_turn = (int64_t)(FAULT_NS * with->ticks_per_ns);
    meter->brief_call = (int64_t)(BRIEF_CALL_NS * with->ticks_per_ns);
    meter->clock_cost = meter->brief_call;
    for (int64_t round = 0, before = ticks_now(), now = 0; round < 4; round++, before = now) {
        now = ticks_now();
        meter->clock_cost = MIN(meter->clock_cost, now - before);
    }
    with->head_start = (int64_t)(HEAD_START_NS * with->ticks_per_ns);
    with->cpu_clock_period = (int64_t)(CPU_CLOCK_PERIOD_NS * with->ticks_per_ns);
    if (with->counting != NULL)
        open_counters(meter);
    with->usage = thread_usage();
    with->cpu_clock_read_at = ticks_now();
    with->started = true;
}

static int64_t take_readings(Meter *meter, int64_t turn, bool is_last) {
    Instruments *with = meter->instruments;
    int64_t now = meter->turn_start;
    if (now - with->cpu_clock_read_at >= with->cpu_clock_period || turn >= with->cpu_clock_period / 8) {
        read_cpu_clock(meter, turn, now);
        now = ticks_now();
    }
    if (turn >= meter->long_turn && turn > with->longest_turn) {
        with->longest_turn = turn;
        with->longest_account = meter->current;
    }
    /* A turn that has earned a reading by itself always gets one. */
    Allowance *faults = &with->for_faults, *counters = &with->for_counters;
    if (with->longest_turn > 0 && (is_last || now >= faults->paid_until || turn >= faults->cost * THRIFT)) {
        bool any = read_faults(meter);
        now = spend(with, faults, now);
        faults->paid_until += any ? 0 : 4 * faults->cost * THRIFT; /* They come in runs. */
    }
    bool can_burst = now >= counters->paid_until + MIN(counters->cost * THRIFT * BURST, with->head_start);
    if (with->counting != NULL && (with->in_burst || can_burst || is_last || turn >= counters->cost * THRIFT)) {
        read_counters(meter);
        now = spend(with, counters, now);
        with->in_burst = (with->in_burst || can_burst) && now >= counters->paid_until;
    }
    return now;
}

void meter_read(Meter *meter, int64_t turn, uint32_t next) {
    Instruments *with = meter->instruments;
    if (!with->started) {
        start(meter);
        meter->turn_start = ticks_now();
    } else {
        /* Nobody pays for the readings. */
        meter->turn_start = take_readings(meter, turn, next == meter->idle);
    }
    meter->next_reading = with->in_burst ? 0 : with->cpu_clock_read_at + with->cpu_clock_period;
}

bool meter_charge_timed(Meter *meter, uint32_t id, bool (*work)(void *context), void *context) {
    uint32_t caller = meter->current;
    Account *account = &meter->accounts[id];
    bool ok = false;
    if (caller == id) {
        ok = work(context);
    } else {
        int64_t before = account->ticks;
        meter_switch(meter, id);
        ok = work(context);
        meter_switch(meter, caller);
        account->brief_ticks = MAX(account->ticks - before - meter->clock_cost, 0);
    }
    if (caller == id || caller == meter->idle) {
        meter->task++;
        return ok;
    }
    account->streak =
        account->brief_ticks < meter->brief_call && account->streak_caller == caller ? account->streak + 1 : 0;
    account->streak_caller = caller;
    account->untimed_calls = account->streak >= LONG_STREAK    ? MORE_UNTIMED_CALLS
                             : account->streak >= BRIEF_STREAK ? UNTIMED_CALLS
                                                               : 0;
    account->untimed_task = meter->task;
    return ok;
}
