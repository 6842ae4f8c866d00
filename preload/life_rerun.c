#include "life_rerun.h"

#include "life_request.h"
#include "record_alloc.h"

static void mt_rerun_trap(uint64_t kind, uintptr_t disguised, uint64_t detail) {
    (void)kind, (void)disguised, (void)detail;
}

/* Calls go through this pointer, so that the compiler can neither drop them nor change their arguments. */
static void (*const volatile trap)(uint64_t kind, uintptr_t disguised, uint64_t detail) = mt_rerun_trap;

static void offer(const struct mt_thread_writer *writer, uint64_t signature, uintptr_t disguised) {
    struct mt_rerun *rerun = &mt_state.process->rerun;
    if (!mt_load(&rerun->knows_wanted)) {
        rerun->trap = (uintptr_t)trap;
        mt_ask(MT_REQUEST_WANTED, 0, 0);
    }
    for (size_t i = 0; i < MT_WANTED_BLOCKS; i++) {
        struct mt_wanted *wanted = &rerun->wanted[i];
        if (!mt_matches_wanted(wanted, writer, signature) || mt_add(&wanted->skip, -1) >= 0)
            continue;
        mt_state.noticed_callers = (struct mt_range){0, UINTPTR_MAX};
        if (mt_ask(MT_REQUEST_OFFER, disguised, i)) {
            trap(MT_TRAP_ALLOCATED, disguised, i);
            return;
        }
    }
}

/* The writer is let go meanwhile. Another thread's scan may have to park this one while it waits to make its request. */
void *mt_offer_block(struct mt_thread_writer *writer, uint32_t draft_bits, void *disguised) {
    uintptr_t holder = writer->holder;
    uint64_t signature = mt_signature(&writer->unwinder, draft_bits);
    mt_leave(writer);
    offer(writer, signature, (uintptr_t)disguised);
    writer->holder = holder;
    mt_signal_fence();
    return disguised;
}

void mt_trap_if_watched(enum mt_trap kind, const void *disguised) {
    const uint64_t *watched = mt_state.process->rerun.watched;
    for (size_t i = 0; i < MT_WATCHED_ADDRESSES && mt_load(&watched[i]); i++)
        if (watched[i] == (uintptr_t)disguised) {
            trap(kind, (uintptr_t)disguised, 0);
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
            trap(MT_TRAP_UNMAPPING, ~start, bytes);
            return;
        }
}

void mt_trap_ending(void) {
    if (mt_state.config.is_rerun)
        trap(MT_TRAP_ENDING, 0, 0);
}
