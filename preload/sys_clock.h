/* CLOCK_MONOTONIC for a thread that reads it millions of times a second, where even the vDSO would cost too much.
 *
 * We ask the kernel about every 100 microseconds, and fill the gaps from the processor's tick counter. If that counter
 * jumps or changes its rate, the error is therefore at most about one gap. */
#pragma once

#include "sys.h"

enum { MT_CLOCK_GAP_TICKS = 1 << 18 };

struct mt_moment {
    uint64_t ticks, ns;
};

/* A clock starts zeroed. */
struct mt_clock {
    /* latest is the kernel's last answer, and is set only once the rate is known. reference is the answer from which
     * the next rate will be measured. */
    struct mt_moment latest, reference;
    /* Nanoseconds per tick, times 2^32. */
    uint64_t rate;
};

/* Returns the time from the kernel, and recalibrates the clock by it. */
uint64_t mt_sync_clock(struct mt_clock *clock);

MT_INLINE uint64_t mt_read_clock(struct mt_clock *clock) {
    uint64_t ticks = mt_read_ticks() - clock->latest.ticks;
    if (mt_unlikely(ticks >= MT_CLOCK_GAP_TICKS))
        return mt_sync_clock(clock);
    return clock->latest.ns + (ticks * clock->rate >> 32);
}
