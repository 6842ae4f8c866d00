/* The stack walk for a recorded allocation whose stack is not in the stack cache. Two things make it cheap. A rule
 * cache maps each return address to a compact form of its CFI row. And the outer part of the thread's previous stack is
 * usually still there, so it only needs to be checked. */
#pragma once

#include "unwind_cache.h"
#include "wire_ring.h"

struct mt_frame {
    uintptr_t pc, sp, fp;
    /* If the first check_count checks hold, all the frames outside this one are unchanged. */
    uint32_t check_count;
    /* Whether the walk outward from here depends on fp. In code without frame pointers that register holds unrelated
     * data, which must not spoil a match. */
    bool needs_fp;
};

struct mt_unwinder {
    /* The thread's own stack. A read anywhere else, such as on a coroutine's stack, is probed first. */
    struct mt_range stack;
    /* How many of the frames are valid. */
    uint32_t depth;
    /* The value of mt_wiped.stack_era for which the cached stacks are valid. */
    uint32_t era;
    /* MT_STACK_CUT if the previous stack does not reach its thread's first frame. */
    uint32_t cut;
    /* Whether any walk that reaches the previous stack's outermost frame ends there. */
    bool end_is_settled;
    /* The previous stack, if it could not be cached. */
    struct mt_stack uncached;
    struct mt_stack_cache cache;
    /* The previous stack, outermost first. */
    struct mt_frame frames[MT_MAX_FRAMES];
    struct mt_check checks[MT_MAX_CHECKS];
    /* The frames of the current walk, innermost first. */
    struct mt_step {
        uintptr_t pc, sp, fp;
        uint32_t rule;
    } steps[MT_MAX_FRAMES];
    /* These are kept only in a rerun, and where failures are injected. Each has an entry for a stack's number. The
     * second belongs to the layer above, and is false when the stack has just been sent. */
    uint64_t signatures[MT_CACHED_STACKS + 1];
    bool was_offered[MT_CACHED_STACKS + 1];
};

void mt_prepare_unwinding(void);
void mt_reset_unwinder(struct mt_unwinder *unwinder);
/* Call this after a module is unloaded, because another may be loaded at the same addresses. */
void mt_forget_rules(struct mt_range range);

/* Returns the stack of the hook's caller if the collector already has it, or else NULL. */
MT_INLINE struct mt_stack *mt_known_stack(struct mt_unwinder *unwinder, const struct mt_frame_link *hook) {
    return mt_likely(unwinder->era == mt_load(&mt_wiped.stack_era)) ? mt_find_cached_stack(&unwinder->cache, hook)
                                                                    : NULL;
}

/* Walks the stack of the hook's caller and sends it. Returns NULL if the record had to be dropped. The result is valid
 * until the next walk. A transient stack is not cached. */
struct mt_stack *mt_send_stack(struct mt_unwinder *unwinder, struct mt_ring_writer *ring,
                               const struct mt_frame_link *hook, bool is_transient);
