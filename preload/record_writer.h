/* A lane is what one thread needs to record: a ring and the stack that it last sent. A hook holds its lane from
 * mt_enter to mt_leave. A hook that starts meanwhile on the same thread, from a signal handler or from inside the
 * allocator, gets another lane, because skipping it would lose frees. */
#pragma once

#include "../sampler/sampler.h"
#include "unwind_walk.h"
#include "wire_ring.h"

#pragma GCC visibility push(hidden)

struct mt_thread_writer {
    struct mt_ring_writer ring;
    /* The stack address of the hook that holds the lane, or 0. */
    uintptr_t holder;
    /* Set by a signal handler that wants mt_leave to take its slow path. */
    bool interrupted;
    /* Set if the hook has made the allocation of --break-at. */
    bool traps;
    /* The caller of the last free that was recorded. */
    uintptr_t last_caller;
    /* The thread that owns the lane. Once it is gone, another may take the lane over. */
    int tid;
    struct mt_thread_writer *nested;
    struct mt_thread_writer *next_in_process;
    /* From the unhooked allocator, in a sampled process. It stays with the lane. */
    struct mt_sampler *sampler;
    struct mt_unwinder unwinder;
    /* Counted only for --break-at. */
    uint64_t allocations;
    /* The iterations whose ends a sampled run has had no room for. */
    uint32_t unsent_iterations;
    /* In a thread's outermost lane: whom it allocates for, or "", and whether the collector has yet to hear that. */
    bool actor_is_unsent;
    char actor[MT_MAX_NAME_BYTES + 1];
};

extern MT_TLS struct mt_thread_writer *mt_own_writer;

struct mt_thread_writer *mt_enter_slowly(uintptr_t holder);
void mt_leave_slowly(struct mt_thread_writer *writer);

/* Returns NULL if the process is not tracked. Starts the library if need be, so mt_next is valid afterwards. */
MT_INLINE struct mt_thread_writer *mt_enter(const void *frame) {
    struct mt_thread_writer *writer = mt_own_writer;
    if (mt_unlikely(!writer || writer->ring.generation != mt_wiped.generation || writer->holder))
        return mt_enter_slowly((uintptr_t)frame);
    writer->holder = (uintptr_t)frame;
    mt_signal_fence();
    return writer;
}

MT_INLINE void mt_leave(struct mt_thread_writer *writer) {
    mt_signal_fence();
    writer->holder = 0;
    mt_signal_fence();
    if (mt_unlikely(writer->interrupted))
        mt_leave_slowly(writer);
}

/* Tells the collector which thread writes, for whom, and how many allocations it has made. A sampled run does so
 * before each record that needs it, since any may be dropped. Returns false if one was. */
bool mt_send_thread(struct mt_thread_writer *writer, uint64_t allocations);
bool mt_send_actor(struct mt_thread_writer *writer);

/* Gives the calling thread the process's first lane, on the ring of mt_state.slot. */
bool mt_open_first_writer(void);
/* In a new child: returns the last stamp that the parent had used. */
uint64_t mt_inherited_sequence(void);
/* In a new child: cuts every lane off from the parent's rings. */
void mt_disown_writers(void);

/* Tells the collector whose a range of addresses is. */
void mt_send_claim(uintptr_t start, size_t bytes, enum mt_owner owner);
/* Tells the collector of one of the program's own mappings. */
void mt_send_mapping(const void *start, size_t bytes, enum mt_mapping change);

#pragma GCC visibility pop
