#include "life_rerun.h"

#include <string.h>

#include "libc_next.h"
#include "life_request.h"
#include "record_alloc.h"
#include "wire_trap.h"

static void offer(const struct mt_thread_writer *writer, uint64_t signature, uintptr_t disguised) {
    struct mt_rerun *rerun = &mt_state.process->rerun;
    if (!mt_load(&rerun->knows_wanted)) {
        rerun->trap = (uintptr_t)mt_trap;
        mt_ask(MT_REQUEST_WANTED, 0, 0);
    }
    for (size_t i = 0; i < MT_WANTED_BLOCKS; i++) {
        struct mt_wanted *wanted = &rerun->wanted[i];
        if (!mt_matches_wanted(wanted, writer, signature) || mt_add(&wanted->skip, -1) >= 0)
            continue;
        mt_state.noticed_callers = (struct mt_range){0, UINTPTR_MAX};
        if (mt_ask(MT_REQUEST_OFFER, disguised, i)) {
            mt_trap(MT_TRAP_ALLOCATED, disguised, i);
            return;
        }
    }
}

static bool is_due(const struct mt_thread_writer *writer, uint64_t signature) {
    const struct mt_wanted *wanted = mt_state.process->rerun.wanted;
    for (size_t i = 0; i < MT_WANTED_BLOCKS; i++)
        if (mt_matches_wanted(&wanted[i], writer, signature) && mt_load(&wanted[i].skip) <= 0)
            return true;
    return false;
}

/* The program may have dangling pointers to earlier blocks at a recycled address, and a debugger would take them for
 * pointers to this one. So a block that is to be followed is moved to an address that malloc seldom returns. */
static void *move_to_rare_address(void *block, size_t size, unsigned char fill) {
    static uintptr_t last_disguised;
    void *moved = mt_next.memalign(MT_PAGE, size);
    /* The last such block has been freed since. Its address is kept out of use for good. */
    if (~(uintptr_t)moved == mt_load(&last_disguised))
        moved = mt_next.memalign(MT_PAGE, size);
    if (!moved)
        return block;
    mt_next.free(block);
    mt_store(&last_disguised, ~(uintptr_t)moved);
    return memset(moved, fill, mt_recycled_bytes(moved));
}

void *mt_offer_block(struct mt_thread_writer *writer, struct mt_stack *stack, void *disguised, size_t size,
                     enum mt_function function, bool can_move) {
    uintptr_t holder = writer->holder;
    uint64_t signature = writer->unwinder.signatures[stack->number];
    /* Another allocator may be told the block's size when it is freed, and go by that. */
    if (can_move && mt_next.is_libc && is_due(writer, signature)) {
        unsigned char fill = function == MT_FUNCTION_CALLOC ? 0 : mt_state.fill;
        disguised = mt_disguise(move_to_rare_address(mt_disguise(disguised), size, fill));
    }
    mt_record_allocation(writer, stack, disguised, size, function);
    /* Another thread's scan may have to park this one while it waits to make its request. */
    mt_leave(writer);
    offer(writer, signature, (uintptr_t)disguised);
    writer->holder = holder;
    mt_signal_fence();
    return disguised;
}
