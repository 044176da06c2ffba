/* The few compiler extensions and one-line helpers that every part uses. */
#pragma once
#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MUST_USE __attribute__((warn_unused_result))
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define PRINTF_LIKE(format_index, first_index) __attribute__((format(printf, format_index, first_index)))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* Checks for our own bugs run only in the sanitizer build, so the released library never aborts. */
#if defined(COUNTERDB_SANITIZED) || defined(__clang_analyzer__)
enum { CHECKS_ENABLED = true };
#define ASSERT(condition) assert(condition)
#else
enum { CHECKS_ENABLED = false };
#define ASSERT(condition) ((void)sizeof(!(condition)))
#endif

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
/* These evaluate an argument twice. */
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define THREE_WAY(a, b) (((a) > (b)) - ((a) < (b)))

enum { CACHE_LINE = 64 };

typedef __int128 Int128;
typedef unsigned __int128 UInt128;

static inline size_t divide_up(size_t value, size_t step) { return (value + step - 1) / step; }
static inline size_t round_up(size_t value, size_t step) { return divide_up(value, step) * step; }
/* The number of bits that `value` needs: 0 for 0. */
static inline unsigned bit_width(uint64_t value) { return value == 0 ? 0 : 64 - (unsigned)__builtin_clzll(value); }
