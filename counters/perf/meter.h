/* Shares out one thread's costs among accounts, such as a query's operators, which take turns on it.
 *
 * A turn may last only 100 ns, less than any counter takes to read. So each turn is timed with the CPU's clock alone,
 * and the dearer instruments are read as often as a few percent of the time allows:
 *
 * - The thread's CPU time, every 0.4 ms and after a long turn. What the CPU's clock saw beyond it was spent asleep or
 *   preempted, and is taken off the turn that just ended.
 * - Faults and switches, after a turn long enough to hold one. They go to the longest turn since the last reading.
 * - The event counters, at every turn while the allowance lasts; so always, if turns are long. Otherwise they are read
 *   in bursts. What they count between two bursts is divided by each account's time there, weighted by its rates within
 *   the bursts. Totals are always exact.
 *
 * Even the CPU's clock is too dear for a call that takes 50 ns. After a long streak of such calls from one caller, only
 * one in eleven is timed, and later one in 41; the others are taken to cost the same. */
#pragma once
#include "counters/perf/counter_set.h"
#include "counters/perf/thread_usage.h"
#include "counters/perf/ticks.h"
#include "storage/base/arena.h"

typedef struct {
    double value, enabled, running, elsewhere; /* As in a Count. */
    /* What was read turn by turn, and in how many ticks. `running` will not do for a rate: it includes the readings. */
    double exact, exact_ticks;
} Share;

typedef struct {
    int64_t ticks;
    int64_t shared_ticks, exact_ticks;    /* Those that `shares` cover, and those that their exact parts do. */
    Usage usage;                          /* Without `cpu_ns`. */
    Share *shares;                        /* For each event. */
    uint32_t streak, streak_caller;       /* Of brief calls. */
    uint32_t untimed_calls, untimed_task; /* So many more may go untimed, within that task. */
    int64_t brief_ticks;
} Account;

typedef struct {
    _Alignas(CACHE_LINE) Account *accounts;
    uint32_t current, idle; /* `idle` is the last account, and takes what is nobody's. */
    int64_t turn_start;
    int64_t long_turn, next_reading; /* A turn of this length, or that ends after this time, calls for a reading. */
    int64_t brief_call, clock_cost;
    uint32_t task; /* Rises whenever work ends that an account gave itself, or that was given while idle. */
    struct Instruments *instruments;
} Meter;

/* `counting` may be NULL. The meter lives in `arena`, and starts idle. */
MUST_USE bool meter_create(Meter *meter, uint32_t account_count, const Counting *counting, Arena *arena, Error *err);
/* Ends it, from any thread, once it is idle. Gives the errno that kept its counters from opening, or 0. */
int meter_finish(Meter *meter);
/* Why a reading of the event could not be true, or NULL. Its shares are then worthless. */
const char *meter_flaw(const Meter *meter, size_t event);

void meter_read(Meter *meter, int64_t turn, uint32_t next);

/* Ends the current account's turn. Always on the same thread. */
static inline void meter_switch(Meter *meter, uint32_t next) {
    int64_t now = ticks_now(), turn = now - meter->turn_start;
    meter->accounts[meter->current].ticks += turn;
    meter->turn_start = now;
    if (UNLIKELY(turn >= meter->long_turn || now >= meter->next_reading || next == meter->idle))
        meter_read(meter, turn, next);
    meter->current = next;
}

bool meter_charge_timed(Meter *meter, uint32_t id, bool (*work)(void *context), void *context);

/* Runs `work` on the account, less what nested calls charge to others. */
static inline bool meter_charge(Meter *meter, uint32_t id, bool (*work)(void *context), void *context) {
    uint32_t caller = meter->current;
    Account *account = &meter->accounts[id];
    if (account->untimed_calls > 0 && account->untimed_task == meter->task && account->streak_caller == caller &&
        meter->next_reading != 0) {
        account->untimed_calls--;
        account->ticks += account->brief_ticks;
        meter->accounts[caller].ticks -= account->brief_ticks;
        return work(context);
    }
    return meter_charge_timed(meter, id, work, context);
}
