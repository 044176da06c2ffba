/* The events of top-down analysis, by the vendors' codes. Their rates are the example in tests/e2e/test_topdown.py. */
#pragma once
#include "tests/pmu/stand_in/stand_in.h"

#define AT(code, rate) \
    { AS_GIVEN, code, .per_ns = (rate) }
#define ONLY_ON(counters, code, rate) \
    { AS_GIVEN, code, counters, .per_ns = (rate) }
/* Each has a counter of its own, but only in a group that `slots` leads. */
#define PART(number, rate) \
    { AS_GIVEN, 0x8000 + 0x100 * (number), FIXED(16 + (number)), .leader = 0x400, .per_ns = (rate) }

#define FOUR_WIDE                                                                                               \
    AT(0x10e, 5.4), AT(0x2c2, 4.8), AT(0x19c, 1.8), AT(0x400019c, 0.27), AT(0x10401c3, 0.01), AT(0x23c, 0.015), \
        AT(0x13c, 0.025), AT(0x40004a3, 1.2)
#define BEFORE_SKYLAKE \
    FOUR_WIDE, AT(0x100030d, 0.09), AT(0x120030d, 0.12), AT(0x3079, 0.45), AT(0x8a2, 0.15), AT(0x15e, 0.24)
#define EXECUTED(code) AT(0x1000000 | (code), 1.8), AT(0x2000000 | (code), 1.3), AT(0x3000000 | (code), 0.7)
#define SLOTS_AND_PARTS ONLY_ON(FIXED(3), 0x400, 15), PART(0, 7), PART(1, 1), PART(2, 2.5), PART(3, 4.5)
#define ZEN                                                                                                   \
    AT(0xc1, 6.3), AT(0x7aa, 7.2), AT(0x1000001a0, 3.6), AT(0x100001ea0, 7.2), AT(0xa2d6, 0.6), AT(0x2d6, 1), \
        AT(0x1000000c2, 0.63)

static const Code sandybridge_topdown[] = {BEFORE_SKYLAKE, EXECUTED(0x1b1), ONLY_ON(0x4, 0x60006a3, 0.9), {0}};
static const Code ivybridge_topdown[] = {BEFORE_SKYLAKE, EXECUTED(0x1b1), AT(0x60006a3, 0.9), {0}};
static const Code haswell_topdown[] = {BEFORE_SKYLAKE, EXECUTED(0x2b1), AT(0x60006a3, 0.9), {0}};
static const Code skylake_topdown[] = {FOUR_WIDE,      AT(0x10d, 0.09),     AT(0x20010d, 0.12),
                                       AT(0x4c2, 1.5), AT(0x140014a3, 0.9), AT(0x2a6, 0.5),
                                       AT(0x4a6, 0.4), AT(0x40a6, 0.15),    {0}};
static const Code icelake_topdown[] = {SLOTS_AND_PARTS,
                                       AT(0x100d, 0.15),
                                       AT(0x104010d, 0.03),
                                       AT(0x500019c, 0.27),
                                       AT(0x2c2, 4.8),
                                       AT(0x10e, 5.4),
                                       ONLY_ON(0xf, 0x3079, 0.45),
                                       ONLY_ON(0xf, 0x156, 0.6),
                                       ONLY_ON(0xf, 0x1000156, 0.4),
                                       ONLY_ON(0xf, 0x479, 2),
                                       AT(0x40004a3, 1.2),
                                       AT(0x140014a3, 0.9),
                                       AT(0x2a6, 0.5),
                                       AT(0x4a6, 0.4),
                                       AT(0x20040a6, 0.15),
                                       AT(0x10401c3, 0.01),
                                       {0}};
static const Code golden_cove_topdown[] = {SLOTS_AND_PARTS,  PART(4, 0.8), PART(5, 0.75), PART(6, 1.5), PART(7, 3),
                                           AT(0x10ad, 0.15), {0}};
static const Code zen4_topdown[] = {ZEN, AT(0x1060001a0, 0.4), AT(0x96, 0.01), AT(0x1000060a0, 0), {0}};
static const Code zen5_topdown[] = {ZEN, AT(0x1080001a0, 0.3), AT(0x19f, 0.01), AT(0x1000060a0, 6), {0}};
static const Code neoverse_topdown[] = {AT(0x3e, 4.5),    AT(0x3d, 6), AT(0x3f, 10.5), AT(0x3b, 5), AT(0x3a, 4.5),
                                        AT(0x8162, 0.12), {0}};
