/* The sampling decision. Each allocated byte is picked with probability 1/interval, so the gap between two picks is
 * exponential, and a block of s bytes is recorded with probability 1 - exp(-s/interval). estimate.go is the inverse.
 *
 * It uses only integer arithmetic, so as not to disturb the host's floating-point flags or trigger its traps. */
#ifndef MEMTRACK_SAMPLER_H
#define MEMTRACK_SAMPLER_H

#include <stdbool.h>
#include <stdint.h>

struct mt_sampler {
    uint64_t random;
    uint64_t interval;
};

/* The finaliser of SplitMix64. */
static inline uint64_t mt_mix(uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9ULL;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebULL;
    return x ^ (x >> 31);
}

/* Returns the seed for the index-th thread or child of a process that has the given seed. */
static inline uint64_t mt_derive_seed(uint64_t seed, uint64_t index) {
    return mt_mix(mt_mix(seed) + index + 1);
}

/* Returns -log2(x / 2^64) for a nonzero x, with 32 bits of fraction. Each squaring yields one bit. */
static inline uint64_t mt_negative_log2(uint64_t x) {
    int zeros = __builtin_clzll(x);
    uint64_t mantissa = x << zeros, fraction = 0;
    for (int bit = 0; bit < 32; bit++) {
        uint64_t square = (uint64_t)((unsigned __int128)mantissa * mantissa >> 64), carry = square >> 63;
        fraction = fraction << 1 | carry;
        mantissa = square << (1 - carry);
    }
    return ((uint64_t)(zeros + 1) << 32) - fraction;
}

/* Returns the position of the next picked byte, counted from 1. */
static inline uint64_t mt_draw_gap(struct mt_sampler *sampler) {
    const uint64_t ln2 = 0xb17217f7d1cf79abULL; /* times 2^64 */
    sampler->random += 0x9e3779b97f4a7c15ULL;
    uint64_t exponential = (uint64_t)((unsigned __int128)mt_negative_log2(mt_mix(sampler->random) | 1) * ln2 >> 64);
    unsigned __int128 gap = ((unsigned __int128)exponential * sampler->interval >> 32) + 1;
    return gap > INT64_MAX ? INT64_MAX : (uint64_t)gap;
}

/* Decides whether to record a block. *budget is the position of the next picked byte, or 0 if none has been drawn yet.
 * If a size is less than *budget, the caller may simply subtract it instead of making this call. */
static inline bool mt_sampler_picks(struct mt_sampler *sampler, uint64_t *budget, uint64_t size) {
    if (*budget == 0)
        *budget = mt_draw_gap(sampler);
    if (size < *budget) {
        *budget -= size;
        return false;
    }
    *budget = mt_draw_gap(sampler);
    return true;
}

#endif
