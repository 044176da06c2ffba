#include "sql/functions/aggregates/statistics_kernels.h"

/* Every instruction set keeps eight partial sums, so that all round alike. */
enum { PARTS = 8, REGISTERS = PARTS / LANES };

typedef struct {
    FloatLanes registers[REGISTERS];
} Partial;

static ALWAYS_INLINE double total(Partial partial) {
    double parts[PARTS];
    __builtin_memcpy(parts, &partial, sizeof parts);
    return ((parts[0] + parts[4]) + (parts[2] + parts[6])) + ((parts[1] + parts[5]) + (parts[3] + parts[7]));
}

static PairSums sum_pairs(const double *x, const double *y, size_t count, double pivot_x, double pivot_y) {
    Partial sum_x = {0}, sum_y = {0}, sum_xx = {0}, sum_yy = {0}, sum_xy = {0};
    size_t i = 0;
    for (; i + PARTS <= count; i += PARTS) {
        for (size_t r = 0; r < REGISTERS; r++) {
            FloatLanes dx = *(const FloatLanes *)(x + i + r * LANES) - pivot_x;
            FloatLanes dy = *(const FloatLanes *)(y + i + r * LANES) - pivot_y;
            sum_x.registers[r] += dx;
            sum_y.registers[r] += dy;
            sum_xx.registers[r] += dx * dx;
            sum_yy.registers[r] += dy * dy;
            sum_xy.registers[r] += dx * dy;
        }
    }
    PairSums sums = {total(sum_x), total(sum_y), total(sum_xx), total(sum_yy), total(sum_xy)};
    for (; i < count; i++) {
        double dx = x[i] - pivot_x, dy = y[i] - pivot_y;
        sums = (PairSums){sums.x + dx, sums.y + dy, sums.xx + dx * dx, sums.yy + dy * dy, sums.xy + dx * dy};
    }
    return sums;
}

static double sum(const double *values, size_t count) {
    Partial partial = {0};
    size_t i = 0;
    for (; i + PARTS <= count; i += PARTS)
        for (size_t r = 0; r < REGISTERS; r++)
            partial.registers[r] += *(const FloatLanes *)(values + i + r * LANES);
    double result = total(partial);
    for (; i < count; i++)
        result += values[i];
    return result;
}

static void add(double *restrict sums, const double *restrict values, size_t count) {
    for (size_t i = 0; i < count; i++)
        sums[i] += values[i];
}

static size_t count_nonzero(const double *values, size_t count) {
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        found += values[i] != 0;
    return found;
}

const StatisticsKernels KERNELS(statistics_kernels) = {sum_pairs, sum, add, count_nonzero};
