/* The stack walk of every recorded allocation. Where recall.h cannot spare it, two things make it cheap: a cache from
 * return address to a compact rule, and the memory of the lane's previous stack, whose outer part is usually still
 * there and needs only to be checked. */
#pragma once

#include "unwind_cache.h"
#include "wire_ring.h"

#pragma GCC visibility push(hidden)

struct mt_frame {
    uintptr_t pc, sp, fp;
    /* The first check_count checks cover everything that lies outside this frame. */
    uint32_t check_count;
    /* Whether the way outward depends on bp. Without frame pointers that register is mostly noise. */
    bool needs_fp;
};

/* A word of the stack that the previous walk read. */
struct mt_check {
    const uintptr_t *place;
    uintptr_t value;
};

struct mt_unwinder {
    /* The thread's own stack. Reads elsewhere, as on a coroutine's, are probed first. */
    struct mt_range stack;
    uint32_t depth;
    uint32_t unloads;
    /* MT_STACK_CUT if the previous stack does not reach its thread's first frame. */
    uint32_t cut;
    struct mt_stack_cache cache;
    /* The previous stack, outermost first. */
    struct mt_frame frames[MT_MAX_FRAMES];
    struct mt_check checks[3 * MT_MAX_FRAMES];
    /* The frames of the present walk, innermost first. */
    struct mt_step {
        uintptr_t pc, sp, fp;
        uint32_t rule;
    } steps[MT_MAX_FRAMES];
};

/* An allocation record whose frames are in place. It must be published, since the next stack builds on this one. */
struct mt_draft {
    uint64_t *record;
    uint32_t words;
    /* The stack's part of the size word. */
    uint32_t bits;
};

/* The address that a function started by makecontext returns to. */
extern uintptr_t mt_coroutine_end;

void mt_prepare_unwinding(void);
void mt_reset_unwinder(struct mt_unwinder *unwinder);
/* Call after a module is unloaded, since another may come to the same addresses. */
void mt_forget_rules(struct mt_range range);
/* glibc's note of the calling thread's id. */
int mt_recorded_tid(void);

struct mt_draft mt_walk_and_draft(struct mt_unwinder *unwinder, struct mt_ring_writer *ring,
                                  const struct mt_frame_link *hook);

/* Drafts the stack of the caller of the hook that owns `hook`. The draft has no record if it had to be dropped. */
MT_INLINE struct mt_draft mt_draft_allocation(struct mt_unwinder *unwinder, struct mt_ring_writer *ring,
                                              const struct mt_frame_link *hook) {
    long number =
        mt_likely(unwinder->unloads == mt_load(&mt_wiped.unloads)) ? mt_find_cached_stack(&unwinder->cache, hook) : -1;
    if (mt_unlikely(number < 0))
        return mt_walk_and_draft(unwinder, ring, hook);
    return (struct mt_draft){mt_reserve(ring, 3), 3, MT_FIRST_CACHED + (uint32_t)number};
}

#pragma GCC visibility pop
