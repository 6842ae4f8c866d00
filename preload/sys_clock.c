#include "sys_clock.h"

/* A system call that takes more than MAX_CALL_TICKS was interrupted, so we cannot tell at which tick its answer was
 * true. */
enum { MAX_CALL_TICKS = 1 << 12, MIN_MEASURED_TICKS = 1 << 21, MAX_NS_PER_TICK = 4 };

uint64_t mt_sync_clock(struct mt_clock *clock) {
    uint64_t before = mt_read_ticks(), ns = mt_now_ns(), call = mt_read_ticks() - before;
    if (call > MAX_CALL_TICKS)
        return ns;
    struct mt_moment now = {before + call / 2, ns};
    uint64_t ticks = now.ticks - clock->reference.ticks, elapsed = now.ns - clock->reference.ns;
    if (ticks >= MIN_MEASURED_TICKS) {
        if (clock->reference.ns && elapsed <= UINT32_MAX && elapsed / MAX_NS_PER_TICK < ticks)
            clock->rate = (elapsed << 32) / ticks;
        clock->reference = now;
    }
    if (clock->rate)
        clock->latest = now;
    return ns;
}
