#include "wire_state.h"

#include "sys_log.h"

enum { SLICE_MS = 100, NS_PER_MS = 1000000 };

struct mt_tracking_state mt_state;
MT_WIPED struct mt_wiped mt_wiped;
struct mt_slow_callers mt_slow_callers = {0, UINTPTR_MAX};

void mt_begin_following_cases(void) {
    /* follows_cases cannot serve for this: a second thread must not return before the era has changed. */
    static bool has_begun;
    if (mt_load(&has_begun))
        return;
    mt_store(&mt_state.follows_cases, true);
    mt_add(&mt_wiped.stack_era, 1);
    mt_store(&has_begun, true);
}

bool mt_turn_off(void) {
    mt_store(&mt_wiped.generation, MT_GENERATION_OFF);
    mt_store(&mt_slow_callers.span, 0);
    return mt_swap(&mt_state.phase, MT_OFF) == MT_TRACKING;
}

void mt_give_up(enum mt_flag flag, const char *reason) {
    if (!mt_turn_off())
        return;
    mt_raise_flag(flag);
    mt_ring_doorbell(mt_state.process);
    if (!mt_load(&mt_state.heartbeat->closed))
        mt_log(reason, "; the program goes on, not checked");
}

void mt_ring_doorbell(struct mt_process *process) {
    mt_add(&process->doorbell, 1);
    mt_futex_wake(&process->doorbell);
}

bool mt_check_collector(void) {
    if (mt_load(&mt_state.heartbeat->owner) & MT_OWNER_DIED || mt_load(&mt_state.heartbeat->closed))
        mt_give_up(MT_FLAG_GAVE_UP, "the collector has died");
    if (mt_load(&mt_state.process->dismissed))
        mt_give_up(MT_FLAG_GAVE_UP, "the collector cannot read this process's records");
    return mt_is_on();
}

bool mt_await(struct mt_wait *wait, uint32_t *word, uint32_t expected) {
    if (!mt_check_collector())
        return false;
    if (!wait->last_ns)
        wait->last_ns = mt_now_ns();
    uint64_t left_ms = (wait->deadline_ns - wait->last_ns) / NS_PER_MS;
    mt_futex_wait(word, expected, wait->deadline_ns && left_ms < SLICE_MS ? (unsigned)left_ms + 1 : SLICE_MS);
    if (mt_load(word) != expected)
        return true;

    /* A long gap means that this process was stopped too, for example by Ctrl-Z. That is not the collector's silence,
     * so it counts for little. */
    uint64_t now = mt_now_ns(), slept = now - wait->last_ns;
    slept = slept < 2 * SLICE_MS * NS_PER_MS ? slept : 2 * SLICE_MS * NS_PER_MS;
    uint32_t heartbeat = mt_load(&mt_state.heartbeat->beats);
    bool is_silent = heartbeat == wait->heartbeat && !mt_load(&mt_state.heartbeat->suspended);
    wait->silent_ns = is_silent ? wait->silent_ns + slept : 0;
    wait->heartbeat = heartbeat;
    wait->last_ns = now;
    if (wait->silent_ns > (uint64_t)MT_TIMEOUT_MS * NS_PER_MS)
        mt_give_up(MT_FLAG_GAVE_UP, "the collector has stopped answering");
    return mt_check_collector();
}
