#include "storage/base/compare_kernels.h"
#include "storage/base/lanes.h"

typedef enum { TEST_BETWEEN, TEST_LESS, TEST_EQUAL } Test;

static ALWAYS_INLINE IntLanes ranks_of(Layout layout, IntLanes bits) {
    if (layout == LAYOUT_FLOAT)
        return lanes_rank(bits);
    return bits ^ (layout == LAYOUT_UINT ? INT64_MIN : 0);
}

static ALWAYS_INLINE uint64_t test_lanes(Test test, Layout layout, IntLanes left, IntLanes right, int64_t low,
                                         int64_t high) {
    left = ranks_of(layout, left);
    if (test == TEST_BETWEEN)
        return lanes_at_most((UintLanes)left - (uint64_t)low,
                             (UintLanes)lanes_of((int64_t)((uint64_t)high - (uint64_t)low)));
    right = ranks_of(layout, right);
    return test == TEST_LESS ? lanes_less(left, right) : lanes_equal(left, right);
}

static ALWAYS_INLINE void test_all(Test test, Layout layout, const int64_t *left, const int64_t *right, size_t count,
                                   int64_t low, int64_t high, uint64_t *mask) {
    size_t whole = count / 64 * 64;
    for (size_t first = 0; first < whole; first += 64) {
        uint64_t bits = 0;
#pragma GCC unroll 32
        for (size_t i = 0; i < 64; i += LANES)
            bits |= test_lanes(test, layout, lanes_load(left + first + i), lanes_load(right + first + i), low, high)
                    << i;
        mask[first / 64] = bits;
    }
    uint64_t bits = 0;
    for (size_t i = whole; i < count; i += LANES)
        bits |= test_lanes(test, layout, lanes_load_some(left + i, count - i, 0),
                           lanes_load_some(right + i, count - i, 0), low, high)
                << (i - whole);
    if (whole < count)
        mask[whole / 64] = bits & UINT64_MAX >> (64 - (count - whole));
}

static ALWAYS_INLINE void test_layout(Test test, Layout layout, const void *left, const void *right, size_t count,
                                      int64_t low, int64_t high, uint64_t *mask) {
    if (layout == LAYOUT_INT)
        test_all(test, LAYOUT_INT, left, right, count, low, high, mask);
    else if (layout == LAYOUT_UINT)
        test_all(test, LAYOUT_UINT, left, right, count, low, high, mask);
    else
        test_all(test, LAYOUT_FLOAT, left, right, count, low, high, mask);
}

static void between(Layout layout, const void *values, size_t count, int64_t low, int64_t high, uint64_t *mask) {
    test_layout(TEST_BETWEEN, layout, values, values, count, low, high, mask);
}

static void less(Layout layout, const void *left, const void *right, size_t count, uint64_t *mask) {
    test_layout(TEST_LESS, layout, left, right, count, 0, 0, mask);
}

static void equal(Layout layout, const void *left, const void *right, size_t count, uint64_t *mask) {
    test_layout(TEST_EQUAL, layout, left, right, count, 0, 0, mask);
}

const CompareKernels KERNELS(compare_kernels) = {between, less, equal};
