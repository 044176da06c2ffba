#include "sql/samples/change_points.h"
#include "storage/base/sorted.h"
#include <math.h>
#include <stdlib.h>

enum { FILTER_WINDOW = 5, NOISE_WINDOW = 32 };

/* Sums over all the points before one, so that any segment's are a difference. */
typedef struct {
    double values, squares;
    double steps; /* The squares of the differences from the point before. */
    double noise; /* The variance of the noise around each point. */
} Sums;

typedef struct {
    Sums *before;
    double origin;      /* Taken from each value, to keep the squares exact. */
    double correlation; /* Of neighbouring points' noise. */
} Signal;

typedef struct {
    ChangeSearch search;
    Signal *signals;
    double threshold;
} Finder;

typedef struct {
    size_t begin, place, end;
    double score;
} Split;

/* The variance of the noise, from differences between points `lag` apart, less those that changes and outliers make. */
static double noise_of(const double *values, size_t count, size_t lag, double *scratch) {
    size_t steps = count - lag, kept = 0;
    for (size_t i = 0; i < steps; i++)
        scratch[i] = fabs(values[i + lag] - values[i]);
    qsort(scratch, steps, sizeof *scratch, compare_doubles);
    double usual = scratch[steps / 2] > 0 ? scratch[steps / 2] : scratch[(steps - 1) * 7 / 8], squares = 0;
    for (; kept < steps && scratch[kept] <= 6 * usual; kept++)
        squares += scratch[kept] * scratch[kept];
    return squares / (double)kept / 2;
}

static double median_around(const double *values, size_t count, size_t at) {
    double window[FILTER_WINDOW];
    const double *first = values + MIN(at - MIN(at, FILTER_WINDOW / 2), count - FILTER_WINDOW);
    for (size_t i = 0, j; i < FILTER_WINDOW; window[j] = first[i++])
        for (j = i; j > 0 && window[j - 1] > first[i]; j--)
            window[j] = window[j - 1];
    return window[FILTER_WINDOW / 2];
}

/* A missing value repeats an earlier one. Mirroring the points before a gap keeps their noise. */
static void fill_gaps(const double *series, size_t count, double *out) {
    size_t first = 0, last = 0;
    while (first < count && !isfinite(series[first]))
        first++;
    for (size_t i = first; i < count; i++) {
        last = isfinite(series[i]) ? i : last;
        out[i] = i == last ? series[i] : out[last - MIN(i - last - 1, last - first)];
    }
    for (size_t i = first; i-- > 0;)
        out[i] = first < count ? out[MIN(2 * first - i - 1, count - 1)] : 0;
}

/* `values` and `scratch` have room for the series. The correlation is estimated as by Chakar and others (2017). */
static void prepare(const ChangeSearch *search, const double *series, double *values, double *scratch, Signal *out) {
    size_t count = search->length, window = MIN(count, NOISE_WINDOW);
    fill_gaps(series, count, values);
    double overall = noise_of(values, count, 1, scratch), noise = 0, previous = 0;
    if (search->is_correlated && overall > 0)
        out->correlation = noise_of(values, count, 2, scratch) / overall - 1;
    out->origin = median_around(values, count, 0);
    for (size_t i = 0; i < count; i++) {
        if (i % window == 0)
            noise = fmax(overall, noise_of(values + MIN(i, count - window), window, 1, scratch));
        double median = median_around(values, count, i);
        double value = (fabs(values[i] - median) > 3.5 * sqrt(noise) ? median : values[i]) - out->origin;
        const Sums *sums = &out->before[i];
        out->before[i + 1] = (Sums){sums->values + value, sums->squares + value * value,
                                    sums->steps + (value - previous) * (value - previous), sums->noise + noise};
        previous = value;
    }
}

typedef struct {
    double count, mean, spread, steps, noise; /* `spread` is the sum of squares about the mean. */
} Segment;

static Segment segment_of(const Signal *signal, size_t begin, size_t end) {
    const Sums *from = &signal->before[begin], *to = &signal->before[end];
    double count = (double)(end - begin), sum = to->values - from->values;
    return (Segment){count, signal->origin + sum / count, fmax(0, to->squares - from->squares - sum * sum / count),
                     to->steps - from[1].steps, (to->noise - from->noise) / count};
}

/* A short segment's own spread may be small by chance, so it is never taken for less than the noise around it. */
static double variance_of_mean(Segment segment, double correlation) {
    double variance = fmax(segment.spread / (segment.count - 1), segment.noise / (1 - correlation));
    return variance * (1 + correlation) / (1 - correlation) / segment.count;
}

/* The square of Welch's t, or 0 for a change that is too small to matter. */
static double score_split(const Finder *self, const Signal *signal, Split split) {
    Segment a = segment_of(signal, split.begin, split.place), b = segment_of(signal, split.place, split.end);
    double change = b.mean - a.mean, level = fmax(fabs(a.mean), fabs(b.mean)), correlation = 0;
    if (fabs(change) <= fmax(self->search.least_change, 1e-9) * level)
        return 0;
    if (self->search.is_correlated && a.spread + b.spread > 0)
        correlation =
            fmin(0.9, fmax(0, fmax(signal->correlation, 1 - (a.steps + b.steps) / (a.spread + b.spread) / 2)));
    double variance = variance_of_mean(a, correlation) + variance_of_mean(b, correlation);
    return change * change / fmax(variance, 1e-24 * level * level);
}

/* Where two levels fit best by least squares: the greatest CUSUM. */
static size_t best_place(const Signal *signal, size_t begin, size_t end, size_t shortest) {
    const Sums *before = signal->before;
    double mean = (before[end].values - before[begin].values) / (double)(end - begin), best = -1;
    size_t place = begin + shortest;
    for (size_t i = place; i + shortest <= end; i++) {
        double excess = before[i].values - before[begin].values - mean * (double)(i - begin);
        double gain = excess * excess / ((double)(i - begin) * (double)(end - i));
        if (gain > best)
            best = gain, place = i;
    }
    return place;
}

static Split best_split(const Finder *self, size_t begin, size_t end) {
    Split best = {.score = -1};
    for (const Signal *signal = self->signals; signal < self->signals + self->search.series_count; signal++) {
        Split split = {begin, best_place(signal, begin, end, self->search.shortest), end};
        split.score = score_split(self, signal, split);
        best = split.score > best.score ? split : best;
    }
    return best;
}

static int compare_scores(const void *a, const void *b) {
    const Split *one = a, *other = b;
    return one->score != other->score ? THREE_WAY(other->score, one->score) : THREE_WAY(one->place, other->place);
}

/* The seeded intervals are layers of overlapping ones, each layer's shorter than the last's, so that every change has
 * one to itself. Their best splits are taken from the highest score down, unless one inside was taken before. */
static bool mark_candidates(const Finder *self, Arena *arena, bool *is_change, Error *err) {
    size_t length = self->search.length, count = 0;
    Split *splits = NULL;
    for (size_t size = length; size >= 2 * self->search.shortest; size = size * 7 / 10)
        for (size_t begin = 0; begin + size < length + size / 2; begin += size / 2) {
            Split split = best_split(self, MIN(begin, length - size), MIN(begin + size, length));
            if (split.score > self->threshold && !ARENA_PUSH(arena, splits, count, split, err))
                return false;
        }
    if (count > 0)
        qsort(splits, count, sizeof *splits, compare_scores);
    for (const Split *split = splits; split < splits + count; split++)
        if (memchr(is_change + split->begin + 1, true, split->end - split->begin - 1) == NULL)
            is_change[split->place] = true;
    return true;
}

/* Moves a change to the best place between its neighbours, if that is better than where it is, and gives its score. */
static double settle(const Finder *self, size_t *place) {
    Split here = {place[-1], *place, place[1]}, moved = best_split(self, here.begin, here.end);
    for (size_t i = 0; i < self->search.series_count; i++)
        here.score = fmax(here.score, score_split(self, &self->signals[i], here));
    if (moved.score > fmin(here.score, self->threshold))
        here = moved;
    *place = here.place;
    return here.score;
}

/* Drops the weakest change until all pass. `bounds` has the `count` changes between 0 and the length. */
static size_t prune(const Finder *self, size_t *bounds, double *scores, size_t count) {
    for (size_t i = 1; i <= count; i++)
        scores[i] = settle(self, &bounds[i]);
    while (count > 0) {
        size_t weakest = 1;
        for (size_t i = 2; i <= count; i++)
            weakest = scores[i] < scores[weakest] ? i : weakest;
        if (scores[weakest] > self->threshold)
            break;
        memmove(bounds + weakest, bounds + weakest + 1, (count + 1 - weakest) * sizeof *bounds);
        memmove(scores + weakest, scores + weakest + 1, (count-- - weakest) * sizeof *scores);
        for (size_t i = MAX(weakest, 3) - 2; i <= MIN(weakest + 1, count); i++)
            scores[i] = settle(self, &bounds[i]);
    }
    return count;
}

bool change_points_find(ChangeSearch search, Arena *arena, ChangePoints *out, Error *err) {
    size_t length = search.length, count = 0;
    search.shortest = MAX(search.shortest, FILTER_WINDOW / 2 + 1);
    *out = (ChangePoints){0};
    if (length < 2 * search.shortest || search.series_count == 0)
        return true;
    /* The greatest of n squared normal deviates is near 2 log n. The margin leaves about 1% of false alarms. */
    Finder self = {search, ARENA_ARRAY(arena, Signal, search.series_count, err),
                   2 * log((double)length * (double)search.series_count) + 9};
    double *scratch = ARENA_ARRAY(arena, double, 2 * length, err);
    size_t *bounds = ARENA_ARRAY(arena, size_t, length / search.shortest + 2, err);
    bool *is_change = ARENA_ARRAY(arena, bool, length, err);
    if (self.signals == NULL || scratch == NULL || bounds == NULL || is_change == NULL)
        return false;
    for (size_t i = 0; i < search.series_count; i++) {
        if ((self.signals[i].before = ARENA_ARRAY(arena, Sums, length + 1, err)) == NULL)
            return false;
        prepare(&search, search.series[i], scratch, scratch + length, &self.signals[i]);
    }
    if (!mark_candidates(&self, arena, is_change, err))
        return false;
    for (size_t i = 0; i < length; i++)
        if (is_change[i])
            bounds[++count] = i;
    bounds[count + 1] = length;
    *out = (ChangePoints){bounds + 1, prune(&self, bounds, scratch, count)};
    return true;
}
