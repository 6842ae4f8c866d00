#include "record_writer.h"

#include <signal.h>
#include <string.h>

#include "libc_next.h"
#include "sys_masks.h"
#include "wire_region.h"

/* Before a new thread makes a writer, it asks the kernel whether the owners of this many existing ones have ended. The
 * probes go round all writers, which keeps those of ended threads to about a third of the others. A thread destructor
 * would be simpler, but it could run before the thread's last free. */
enum { WRITERS_PROBED = 4 };

MT_TLS struct mt_thread_writer *mt_own_writer;
MT_TLS struct mt_thread mt_thread;
static struct mt_thread_writer *all_writers, *next_to_probe;
/* The writers that the last fork disconnected, but that an interrupted hook may still be using. */
static struct mt_thread_writer *disowned;

bool mt_is_tracking(void) {
    if (mt_load(&mt_state.phase) == MT_UNSTARTED || (mt_is_on() && mt_is_new_child()))
        mt_start();
    return mt_is_on();
}

void mt_review_plainness(struct mt_thread_writer *writer) {
    const uint64_t never = UINT64_MAX;
    /* The stamp comes from the writer, so it is already stale if anything has changed since the last walk. */
    uint64_t stamp = writer->ring.generation | (uint64_t)writer->unwinder.era << 32;
    bool is_plain = mt_next.is_libc && !mt_state.sampled && !mt_state.fill && !mt_load(&mt_state.follows_cases) &&
                    !mt_state.config.is_rerun && !mt_injects_failures() && !mt_state.guards.is_on;
    writer->plain_stamp = is_plain ? stamp : never;
}

/* Cleans up after a hook that may never have finished. */
static void restart(struct mt_thread_writer *writer) {
    struct mt_ring *control = writer->ring.control;
    if (control->uses_table & MT_YOUNG_OPEN || control->is_resizing)
        mt_store(&control->lost_count, true);
    mt_store(&control->uses_table, 0);
    mt_store(&control->is_resizing, false);
    writer->young.open_state = MT_NO_STATE;
    writer->ring.stretch_end = 0;
    mt_reset_unwinder(&writer->unwinder);
}

static void hand_to_this_thread(struct mt_thread_writer *writer) {
    writer->holder = 0;
    writer->interrupted = false;
    writer->nested = NULL;
    writer->allocations = writer->mark.iterations = 0;
    writer->mark.is_kept = false;
    writer->case_version = 0;
    writer->actor_is_unsent = false;
    writer->actor[0] = 0;
    if (writer->sampler)
        writer->sampler->interval = 0;
    restart(writer);
    mt_review_plainness(writer);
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
    mt_open_sequencer(&writer->ring.sequencer);
    /* A stack that has just been sent has the stamp 0. */
    writer->young = (struct mt_young_writer){.state = &mt_state.slot->young.state, .stamp = 1 << MT_FUNCTION_BITS};
    writer->tid = tid;
    hand_to_this_thread(writer);
    writer->next_in_process = mt_load(&all_writers);
    while (!mt_cas(&all_writers, &writer->next_in_process, writer))
        continue;
    return writer;
}

/* Tells the collector that a writer's memory is memtrack's, and so is not a root. */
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
        uintptr_t ring = (uintptr_t)writer->ring.control;
        claim_memory(mt_own_writer, writer);
        mt_write_words(&mt_own_writer->ring, MT_RECORD_CLAIM, ring, ring + MT_RING_SLOT_BYTES, MT_OWNER_MEMTRACK);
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
        /* A vfork child runs on its parent's thread. The writer belongs to that thread, whose ID only libc still
         * has. */
        int tid = mt_getpid() == mt_state.pid ? mt_gettid() : mt_recorded_tid();
        struct mt_thread_writer *writer = take_over_writer(tid);
        *place = writer ? writer : open_writer(tid);
        if (place != &mt_own_writer)
            mt_store(&mt_wiped.writers_share_accounts, true);
        if (*place)
            mt_send_thread(*place, 0);
    }
    /* libc really blocks SIGSEGV in the threads that run a timer's function. */
    mt_set_signal_mask(mt_kernel_mask(mt_program_mask(mask)));
    return *place;
}

/* Tells whether the hook that holds a writer will never finish, because a signal handler interrupted it and left by
 * longjmp. If the new hook were really nested in it, it would be deeper on the same stack, or on another stack. */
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
            restart(writer);
        writer->holder = holder;
        mt_signal_fence();
        if (writer->ring.generation == mt_state.generation)
            return writer;
        /* A signal handler has forked just before the writer was held. */
        writer->holder = 0;
        return mt_enter_slowly(holder);
    }
}

/* The stop signal found this thread inside a hook. If the stop is still on, the thread sends it to itself again. */
static void park_if_asked(void) {
    if (mt_load(&mt_state.stop_round) % 2 == 0)
        return;
    mt_thread.signalled_itself = true;
    mt_syscall(SYS_tgkill, mt_state.pid, mt_gettid(), MT_LIBC_STOP_SIGNAL);
}

void mt_leave_slowly(struct mt_thread_writer *writer) {
    writer->interrupted = false;
    if (writer->traps) {
        writer->traps = false;
        mt_breakpoint();
    }
    if (!mt_is_on())
        return;
    if (writer->ring.generation != mt_state.generation)
        mt_raise_flag(MT_FLAG_UNKNOWN_BLOCKS); /* This hook began before a fork, so its record was lost. */
    else
        park_if_asked();
}

static void unmap_writer(struct mt_thread_writer *writer) {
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
    bool is_in_hook = false;
    for (struct mt_thread_writer *writer = disowned; writer; writer = next) {
        next = writer->next_in_process;
        if (!writer->holder)
            unmap_writer(writer);
    }
    for (struct mt_thread_writer *writer = all_writers; writer; writer = next) {
        next = writer->next_in_process;
        if (!is_own(writer)) {
            unmap_writer(writer);
            continue;
        }
        /* If a signal handler forked, the hook that it interrupted will go on writing to this ring. Its writes must not
         * reach the parent's. */
        mt_map_over(writer->ring.control, MT_RING_SLOT_BYTES);
        writer->interrupted = true;
        is_in_hook |= writer->holder != 0;
        writer->next_in_process = kept;
        kept = writer;
    }
    mt_disown_young_table(is_in_hook);
    disowned = kept;
    all_writers = next_to_probe = mt_own_writer = NULL;
}

void mt_send_value(enum mt_record type, uint64_t value) {
    struct mt_thread_writer *writer = mt_enter(MT_THIS_FRAME);
    if (!writer)
        return;
    mt_write_value(&writer->ring, type, value);
    mt_leave(writer);
}

void mt_send_words(enum mt_record type, uint64_t value, uint64_t first, uint64_t second) {
    struct mt_thread_writer *writer = mt_enter(MT_THIS_FRAME);
    if (!writer)
        return;
    mt_write_words(&writer->ring, type, value, first, second);
    mt_leave(writer);
}

void mt_send_mapping(const void *start, size_t bytes, enum mt_mapping change) {
    /* A task from a bare clone shares the TLS, and so the writer, of a thread that is still running. It may not call
     * malloc, but it may map memory, and then it must not use that writer. */
    if (!mt_state.sampled && mt_gettid() == mt_recorded_tid())
        mt_send_words(MT_RECORD_MAPPING, (uintptr_t)start, (uintptr_t)start + bytes, change);
}
