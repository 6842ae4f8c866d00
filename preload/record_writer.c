#include "record_writer.h"

#include <signal.h>
#include <string.h>

#include "hook_alloc.h"
#include "libc_next.h"
#include "life_join.h"
#include "life_stop.h"
#include "wire_region.h"

/* A new thread asks the kernel about this many lanes' owners before it makes a lane. In turn they are all asked, which
 * keeps the lanes of finished threads to about a third of the others, with no destructor that could run too early. */
enum { WRITERS_PROBED = 4 };

MT_TLS struct mt_thread_writer *mt_own_writer;
static struct mt_thread_writer *all_writers, *next_to_probe;
/* Lanes cut off by the last fork that a hook may still return to. */
static struct mt_thread_writer *disowned;

static void hand_to_this_thread(struct mt_thread_writer *writer) {
    writer->holder = 0;
    writer->interrupted = false;
    writer->nested = NULL;
    writer->allocations = writer->unsent_iterations = 0;
    writer->actor_is_unsent = false;
    writer->actor[0] = 0;
    if (writer->sampler)
        writer->sampler->interval = 0;
    mt_reset_unwinder(&writer->unwinder);
}

static struct mt_thread_writer *make_writer(struct mt_slot *slot, int tid) {
    struct mt_thread_writer *writer = mt_map_private(sizeof *writer);
    if (!writer) {
        mt_give_up(MT_FLAG_OUT_OF_MEMORY, "no address space is left for a thread's records");
        return NULL;
    }
    writer->ring = (struct mt_ring_writer){
        .words = mt_ring_words(slot),
        .control = &slot->ring,
        .generation = mt_state.generation,
        .waits = !mt_state.sampled,
    };
    writer->tid = tid;
    hand_to_this_thread(writer);
    writer->next_in_process = mt_load(&all_writers);
    while (!mt_cas(&all_writers, &writer->next_in_process, writer))
        continue;
    return writer;
}

static void claim_memory(struct mt_thread_writer *sender, const struct mt_thread_writer *writer) {
    uintptr_t start = (uintptr_t)writer;
    mt_write_words(&sender->ring, MT_RECORD_CLAIM, start, start + sizeof *writer, MT_OWNER_MEMTRACK);
}

bool mt_send_actor(struct mt_thread_writer *writer) {
    struct mt_thread_writer *outermost = mt_own_writer;
    if (!outermost || !outermost->actor_is_unsent)
        return true;
    outermost->actor_is_unsent = !mt_write_text(&writer->ring, MT_RECORD_ACTOR, outermost->actor);
    return !outermost->actor_is_unsent;
}

bool mt_send_thread(struct mt_thread_writer *writer, uint64_t allocations) {
    if (!mt_thread.number)
        mt_thread.number = mt_add(&mt_wiped.threads, 1);
    return mt_write_words(&writer->ring, MT_RECORD_THREAD, mt_thread.number, allocations, 0) && mt_send_actor(writer);
}

bool mt_open_first_writer(void) {
    mt_own_writer = make_writer(mt_state.slot, mt_gettid());
    if (!mt_own_writer)
        return false;
    claim_memory(mt_own_writer, mt_own_writer);
    for (const struct mt_thread_writer *writer = disowned; writer; writer = writer->next_in_process) {
        uintptr_t cover = (uintptr_t)writer->ring.control;
        claim_memory(mt_own_writer, writer);
        mt_write_words(&mt_own_writer->ring, MT_RECORD_CLAIM, cover, cover + MT_RING_SLOT_BYTES, MT_OWNER_MEMTRACK);
        if (writer->actor[0]) {
            memcpy(mt_own_writer->actor, writer->actor, sizeof writer->actor);
            mt_own_writer->actor_is_unsent = true;
        }
    }
    mt_thread.number = 0;
    mt_send_thread(mt_own_writer, 0);
    return true;
}

static struct mt_thread_writer *take_over_writer(int tid) {
    for (int i = 0; i < WRITERS_PROBED; i++) {
        struct mt_thread_writer *writer = mt_load(&next_to_probe);
        writer = writer ? writer : mt_load(&all_writers);
        mt_store(&next_to_probe, writer->next_in_process);
        int owner = mt_load(&writer->tid);
        if (mt_syscall(SYS_tgkill, mt_state.pid, owner, 0) == -ESRCH && mt_cas(&writer->tid, &owner, tid)) {
            hand_to_this_thread(writer);
            return writer;
        }
    }
    return NULL;
}

static struct mt_thread_writer *open_writer(int tid) {
    uint32_t index;
    enum mt_flag failure;
    struct mt_slot *slot = mt_take_slot(MT_RING_SLOT_BYTES, &index, &failure);
    if (!slot) {
        mt_give_up(failure, failure == MT_FLAG_OUT_OF_SLOTS ? "there are too many threads and forks at once"
                                                            : "no address space is left for a thread's records");
        return NULL;
    }
    mt_share_sequence();
    slot->ring.next = mt_load(&mt_state.process->new_rings);
    while (!mt_cas(&mt_state.process->new_rings, &slot->ring.next, index + 1))
        continue;
    struct mt_thread_writer *writer = make_writer(slot, tid);
    if (writer)
        claim_memory(writer, writer);
    return writer;
}

static struct mt_thread_writer *acquire_writer(struct mt_thread_writer **place) {
    uint64_t mask = mt_block_signals();
    if (!*place) {
        /* A vfork child borrows its parent's thread, whose identity only glibc's record still has. */
        int tid = mt_getpid() == mt_state.pid ? mt_gettid() : mt_recorded_tid();
        struct mt_thread_writer *writer = take_over_writer(tid);
        *place = writer ? writer : open_writer(tid);
        if (*place)
            mt_send_thread(*place, 0);
    }
    mt_set_signal_mask(mask);
    return *place;
}

/* A handler that leaves by longjmp abandons the hook that it interrupted. A hook that is really nested lies deeper on
 * the same stack, or on another one. */
static bool is_abandoned(const struct mt_thread_writer *writer, uintptr_t newcomer) {
    struct mt_range stack = writer->unwinder.stack;
    stack_t alternate = {0};
    return newcomer >= writer->holder && mt_within(stack, newcomer) && mt_within(stack, writer->holder) &&
           mt_syscall(SYS_sigaltstack, 0, &alternate) == 0 && !(alternate.ss_flags & SS_ONSTACK);
}

struct mt_thread_writer *mt_enter_slowly(uintptr_t holder) {
    if (!mt_is_tracking())
        return NULL;
    for (struct mt_thread_writer **place = &mt_own_writer;; place = &(*place)->nested) {
        struct mt_thread_writer *writer = *place ? *place : acquire_writer(place);
        if (!writer)
            return NULL;
        if (writer->holder && !is_abandoned(writer, holder))
            continue;
        if (writer->holder)
            mt_reset_unwinder(&writer->unwinder);
        writer->holder = holder;
        mt_signal_fence();
        return writer;
    }
}

void mt_leave_slowly(struct mt_thread_writer *writer) {
    writer->interrupted = false;
    if (writer->traps) {
        writer->traps = false;
        mt_breakpoint();
    }
    if (mt_load(&mt_state.phase) != MT_TRACKING)
        return;
    if (writer->ring.generation != mt_state.generation)
        mt_raise_flag(MT_FLAG_UNKNOWN_BLOCKS); /* This hook began in the parent, and its record went nowhere. */
    else
        mt_park_if_asked();
}

static void release(struct mt_thread_writer *writer) {
    mt_unmap(writer->ring.control, MT_RING_SLOT_BYTES);
    mt_unmap(writer, sizeof *writer);
}

static bool is_own(const struct mt_thread_writer *writer) {
    const struct mt_thread_writer *own = mt_own_writer;
    while (own && own != writer)
        own = own->nested;
    return own;
}

uint64_t mt_inherited_sequence(void) {
    uint64_t last = 0;
    for (const struct mt_thread_writer *writer = all_writers; writer; writer = writer->next_in_process)
        last = writer->ring.sequencer.last > last ? writer->ring.sequencer.last : last;
    return last;
}

void mt_disown_writers(void) {
    struct mt_thread_writer *kept = NULL, *next;
    for (struct mt_thread_writer *writer = disowned; writer; writer = next) {
        next = writer->next_in_process;
        if (!writer->holder)
            release(writer);
    }
    for (struct mt_thread_writer *writer = all_writers; writer; writer = next) {
        next = writer->next_in_process;
        if (!is_own(writer)) {
            release(writer);
            continue;
        }
        /* If a signal handler forked, the hook that it interrupted goes on writing here. */
        mt_map_over(writer->ring.control, MT_RING_SLOT_BYTES);
        writer->interrupted = true;
        writer->next_in_process = kept;
        kept = writer;
    }
    disowned = kept;
    all_writers = next_to_probe = mt_own_writer = NULL;
}

static void tell_range(enum mt_record type, uintptr_t start, size_t bytes, uint64_t detail) {
    struct mt_thread_writer *writer = mt_enter(MT_THIS_FRAME);
    if (!writer)
        return;
    mt_write_words(&writer->ring, type, start, start + bytes, detail);
    mt_leave(writer);
}

void mt_send_claim(uintptr_t start, size_t bytes, enum mt_owner owner) {
    tell_range(MT_RECORD_CLAIM, start, bytes, owner);
}

void mt_send_mapping(const void *start, size_t bytes, enum mt_mapping change) {
    /* A task of a bare clone may not call malloc, but it may map memory, beside the thread whose lane it would find. */
    if (!mt_state.sampled && mt_gettid() == mt_recorded_tid())
        tell_range(MT_RECORD_MAPPING, (uintptr_t)start, bytes, change);
}
