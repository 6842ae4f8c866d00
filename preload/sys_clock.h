/* CLOCK_MONOTONIC for a lane that needs it millions of times a second, where even the vDSO would cost too much.
 *
 * The kernel is asked about every 100 microseconds, and the time stamp counter fills the gaps. So nothing is assumed
 * of that counter: if it jumps or changes its pace, the error is about one gap at most. */
#pragma once

#include "sys.h"

#pragma GCC visibility push(hidden)

enum { MT_CLOCK_GAP_TICKS = 1 << 18 };

struct mt_moment {
    uint64_t ticks, ns;
};

/* All zeros at first. */
struct mt_clock {
    /* The last answer of the kernel's once the pace is known, and the one from which the next pace is measured. */
    struct mt_moment latest, reference;
    /* Nanoseconds per tick, times 2^32. */
    uint64_t pace;
};

uint64_t mt_set_clock(struct mt_clock *clock);

MT_INLINE uint64_t mt_read_clock(struct mt_clock *clock) {
    uint64_t ticks = __builtin_ia32_rdtsc() - clock->latest.ticks;
    if (mt_unlikely(ticks >= MT_CLOCK_GAP_TICKS))
        return mt_set_clock(clock);
    return clock->latest.ns + (ticks * clock->pace >> 32);
}

#pragma GCC visibility pop
