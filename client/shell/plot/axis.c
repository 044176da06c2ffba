#include "client/shell/plot/axis.h"
#include <math.h>
#include <time.h>

enum { MINUTE = 60, HOUR = 3600, DAY = 86400 };

typedef struct {
    double size;
    const char *suffix;
} Unit;

static const Unit NUMBER_UNITS[] = {{1e18, "E"}, {1e15, "P"}, {1e12, "T"}, {1e9, "G"},
                                    {1e6, "M"},  {1e3, "k"},  {1, ""},     {0}};
static const Unit DURATION_UNITS[] = {{DAY, "d"},   {HOUR, "h"}, {MINUTE, "min"}, {1, "s"}, {1e-3, "ms"},
                                      {1e-6, "us"}, {0}};
static const double CLOCK_STEPS[] = {1,          2,          5,           10,          15,          30,      MINUTE,
                                     2 * MINUTE, 5 * MINUTE, 10 * MINUTE, 15 * MINUTE, 30 * MINUTE, HOUR,    2 * HOUR,
                                     3 * HOUR,   6 * HOUR,   12 * HOUR,   DAY,         2 * DAY,     7 * DAY, 14 * DAY};

static Unit unit_for(double magnitude, Scale scale) {
    const Unit *unit = scale == SCALE_DURATION ? DURATION_UNITS : NUMBER_UNITS;
    while (unit[1].size != 0 && magnitude < unit->size)
        unit++;
    return *unit;
}

/* 1, 2 or 5 times a power of ten. */
static double round_step(double least) {
    double power = pow(10, floor(log10(least))), digit = least / power / (1 + 1e-9);
    return power * (digit <= 1 ? 1 : digit <= 2 ? 2 : digit <= 5 ? 5 : 10);
}

static double step_for(double least, Scale scale) {
    if (scale == SCALE_NUMBER || least <= 1)
        return round_step(scale == SCALE_NUMBER ? least : fmax(least, 1e-6));
    for (size_t i = 0; i < COUNT_OF(CLOCK_STEPS); i++)
        if (CLOCK_STEPS[i] >= least)
            return CLOCK_STEPS[i];
    return DAY * round_step(least / DAY);
}

static int decimals_for(double step) { return (int)fmax(0, -floor(log10(step) + 1e-9)); }

void format_magnitude(double value, Scale scale, char label[LABEL_SIZE]) {
    Unit unit = unit_for(fabs(value) * 1.0005, scale);
    snprintf(label, LABEL_SIZE, "%.3g%s", value / unit.size, value != 0 ? unit.suffix : "");
}

/* All the labels of an axis have one unit, and just enough decimals to differ. */
static void format_quantity(const Axis *axis, Scale scale, double step, Tick *tick) {
    double magnitude = fmax(fabs(axis->least), fabs(axis->greatest));
    Unit unit = unit_for(scale == SCALE_DURATION ? step : magnitude, scale);
    int decimals = decimals_for(step / unit.size);
    if (scale == SCALE_NUMBER && ((decimals > 2 && magnitude < 1e6) || (decimals > 0 && magnitude < 1e4)))
        unit = (Unit){1, ""}, decimals = decimals_for(step);
    if (tick->value == 0)
        snprintf(tick->label, LABEL_SIZE, "0");
    else if (magnitude >= 1e21 || magnitude < 1e-5 * unit.size)
        snprintf(tick->label, LABEL_SIZE, "%.*g", (int)fmin(17, 2 + log10(magnitude / step)), tick->value);
    else
        snprintf(tick->label, LABEL_SIZE, "%.*f%s", decimals, tick->value / unit.size, unit.suffix);
}

static size_t format_moment(double seconds, const char *format, char label[LABEL_SIZE]) {
    struct tm parts = {0};
    gmtime_r(&(time_t){(time_t)floor(seconds + 5e-7)}, &parts);
    return strftime(label, LABEL_SIZE, format, &parts);
}

static void format_time(const Axis *axis, double step, Tick *tick) {
    const char *format = step >= DAY                          ? "%F"
                         : axis->greatest - axis->least > DAY ? "%m-%d %H:%M"
                         : step >= MINUTE                     ? "%H:%M"
                                                              : "%T";
    size_t size = format_moment(tick->value, format, tick->label);
    int decimals = decimals_for(step);
    if (decimals > 0)
        snprintf(tick->label + size, LABEL_SIZE - size, ".%0*.0f", decimals,
                 fabs(tick->value - floor(tick->value + 5e-7)) * pow(10, decimals));
}

Axis axis_make(const Extent *extent, size_t steps, bool rounded) {
    Axis axis = {extent->least, extent->greatest};
    bool is_moment = extent->scale == SCALE_MOMENT;
    double magnitude = fmax(fabs(axis.least), fabs(axis.greatest));
    if (axis.greatest - axis.least <= fmax(magnitude * 1e-15, 1e-300)) {
        double margin = is_moment || magnitude <= 1e-290 ? 1 : magnitude / 10;
        axis.least -= magnitude > 0 || is_moment ? margin : 0;
        axis.greatest += margin;
    }
    steps = lesser(greater(steps, 2), MAX_TICKS - 2);
    double step = step_for((axis.greatest - axis.least) / (double)steps, extent->scale);
    while (rounded && ceil(axis.greatest / step - 1e-9) - floor(axis.least / step + 1e-9) > (double)steps)
        step = step_for(step * 1.01, extent->scale);
    double first = rounded ? floor(axis.least / step + 1e-9) : ceil(axis.least / step - 1e-9);
    double last = rounded ? fmax(ceil(axis.greatest / step - 1e-9), first + 1) : floor(axis.greatest / step + 1e-9);
    if (rounded)
        axis.least = first * step, axis.greatest = last * step;
    for (; (double)axis.tick_count <= last - first && axis.tick_count < MAX_TICKS; axis.tick_count++) {
        Tick *tick = &axis.ticks[axis.tick_count];
        tick->value = (first + (double)axis.tick_count) * step;
        if (is_moment)
            format_time(&axis, step, tick);
        else
            format_quantity(&axis, extent->scale, step, tick);
        axis.label_width = greater(axis.label_width, strlen(tick->label));
    }
    if (is_moment)
        format_moment(axis.least, step >= DAY ? "UTC" : "from %F, UTC", axis.context);
    return axis;
}

Axis axis_fit(const Extent *extent, size_t characters, bool rounded) {
    for (size_t steps = lesser(characters / 9, 12);; steps--) {
        Axis axis = axis_make(extent, steps, rounded);
        if (steps <= 2 ||
            (axis.tick_count > 1 &&
             (axis_place(&axis, axis.ticks[1].value) - axis_place(&axis, axis.ticks[0].value)) * (double)characters >=
                 (double)axis.label_width + 3))
            return axis;
    }
}
