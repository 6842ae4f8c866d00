#include "wire_trap.h"

static void do_nothing(uint64_t kind, uintptr_t disguised, uint64_t detail) {
    (void)kind, (void)disguised, (void)detail;
    /* This keeps the compiler from merging the function with another empty one. */
    __asm__ volatile("nop");
}

void (*const volatile mt_trap)(uint64_t kind, uintptr_t disguised, uint64_t detail) = do_nothing;

void mt_trap_if_watched(enum mt_trap kind, const void *disguised) {
    const uint64_t *watched = mt_state.process->rerun.watched;
    for (size_t i = 0; i < MT_WATCHED_ADDRESSES && mt_load(&watched[i]); i++)
        if (watched[i] == (uintptr_t)disguised) {
            mt_trap(kind, (uintptr_t)disguised, 0);
            return;
        }
}

void mt_trap_unmapping(uintptr_t start, size_t bytes) {
    if (!mt_is_tracked_process())
        return;
    const uint64_t *watched = mt_state.process->rerun.watched;
    for (size_t i = 0; i < MT_WATCHED_ADDRESSES && mt_load(&watched[i]); i++)
        /* Inverting both ends turns the difference around. */
        if (~start - watched[i] < bytes) {
            mt_trap(MT_TRAP_UNMAPPING, ~start, bytes);
            return;
        }
}

void mt_trap_ending(void) {
    if (mt_state.config.is_rerun)
        mt_trap(MT_TRAP_ENDING, 0, 0);
}
