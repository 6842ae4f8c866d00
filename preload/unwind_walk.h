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

/* A word of the stack that the previous walk read, and the value that it had. */
struct mt_check {
    const uintptr_t *place;
    uintptr_t value;
};

struct mt_unwinder {
    /* The thread's own stack. A read anywhere else, such as on a coroutine's stack, is probed first. */
    struct mt_range stack;
    /* How many of the frames are valid. */
    uint32_t depth;
    /* The value of mt_wiped.unloads for which the cached stacks are valid. */
    uint32_t unloads;
    /* MT_STACK_CUT if the previous stack does not reach its thread's first frame. */
    uint32_t cut;
    struct mt_stack_cache cache;
    /* The previous stack, outermost first. */
    struct mt_frame frames[MT_MAX_FRAMES];
    struct mt_check checks[3 * MT_MAX_FRAMES];
    /* The frames of the current walk, innermost first. */
    struct mt_step {
        uintptr_t pc, sp, fp;
        uint32_t rule;
    } steps[MT_MAX_FRAMES];
    /* Kept only in a rerun: the signature of the previous stack, and that of each cached one. */
    uint64_t signature, cached_signatures[MT_CACHED_STACKS];
};

/* An allocation record whose frames are written, but not its other words. It must be published even if the allocation
 * fails, because the next stack is sent as a change from this one. */
struct mt_draft {
    uint64_t *record;
    uint32_t words;
    /* The stack's part of the size word. */
    uint32_t bits;
};

void mt_prepare_unwinding(void);
void mt_reset_unwinder(struct mt_unwinder *unwinder);
/* Call this after a module is unloaded, because another may be loaded at the same addresses. */
void mt_forget_rules(struct mt_range range);

struct mt_draft mt_walk_and_draft(struct mt_unwinder *unwinder, struct mt_ring_writer *ring,
                                  const struct mt_frame_link *hook);

/* In a rerun, returns the signature of the stack of the latest draft, which has these bits. */
MT_INLINE uint64_t mt_signature(const struct mt_unwinder *unwinder, uint32_t bits) {
    uint32_t kept = bits % (1 << MT_KEPT_BITS);
    return kept >= MT_FIRST_CACHED ? unwinder->cached_signatures[kept - MT_FIRST_CACHED] : unwinder->signature;
}

/* Starts an allocation record with the stack of the hook's caller. The draft's record is NULL if it had to be
 * dropped. */
MT_INLINE struct mt_draft mt_draft_allocation(struct mt_unwinder *unwinder, struct mt_ring_writer *ring,
                                              const struct mt_frame_link *hook) {
    long number =
        mt_likely(unwinder->unloads == mt_load(&mt_wiped.unloads)) ? mt_find_cached_stack(&unwinder->cache, hook) : -1;
    if (mt_unlikely(number < 0))
        return mt_walk_and_draft(unwinder, ring, hook);
    return (struct mt_draft){mt_reserve(ring, 3), 3, MT_FIRST_CACHED + (uint32_t)number};
}
