#include "sys_clock.h"

/* A system call that took longer was interrupted, and says too little about when its answer was true. */
enum { MAX_CALL_TICKS = 1 << 12, MIN_MEASURED_TICKS = 1 << 21, MAX_NS_PER_TICK = 4 };

uint64_t mt_set_clock(struct mt_clock *clock) {
    uint64_t before = __builtin_ia32_rdtsc(), ns = mt_now_ns(), call = __builtin_ia32_rdtsc() - before;
    if (call > MAX_CALL_TICKS)
        return ns;
    struct mt_moment now = {before + call / 2, ns};
    uint64_t ticks = now.ticks - clock->reference.ticks, elapsed = now.ns - clock->reference.ns;
    if (ticks >= MIN_MEASURED_TICKS) {
        if (clock->reference.ns && elapsed <= UINT32_MAX && elapsed / MAX_NS_PER_TICK < ticks)
            clock->pace = (elapsed << 32) / ticks;
        clock->reference = now;
    }
    if (clock->pace)
        clock->latest = now;
    return ns;
}
