#include "lane.h"

#include <signal.h>
#include <string.h>

#include "family.h"
#include "next.h"
#include "start.h"
#include "stop.h"
#include "track.h"

/* A new thread asks the kernel about this many lanes' owners before it makes a lane. In turn they are all asked, which
 * keeps the lanes of finished threads to about a third of the others, with no destructor that could run too early. */
enum { LANES_PROBED = 4 };

MT_TLS struct mt_lane *mt_own_lane;
static struct mt_lane *all_lanes, *next_to_probe;
/* Lanes cut off by the last fork that a hook may still return to. */
static struct mt_lane *disowned;

static void hand_to_this_thread(struct mt_lane *lane) {
    lane->holder = 0;
    lane->interrupted = false;
    lane->nested = NULL;
    lane->allocations = lane->unsent_iterations = 0;
    lane->actor_is_unsent = false;
    lane->actor[0] = 0;
    if (lane->sampler)
        lane->sampler->interval = 0;
    mt_reset_unwinder(&lane->unwinder);
}

static struct mt_lane *make_lane(struct mt_slot *slot, int tid) {
    struct mt_lane *lane = mt_map_private(sizeof *lane);
    if (!lane) {
        mt_give_up(MT_FLAG_OUT_OF_MEMORY, "no address space is left for a thread's records");
        return NULL;
    }
    lane->writer = (struct mt_writer){
        .words = mt_ring_words(slot),
        .ring = &slot->ring,
        .generation = mt_state.generation,
        .waits = !mt_state.sampled,
    };
    lane->tid = tid;
    hand_to_this_thread(lane);
    lane->next_in_process = mt_load(&all_lanes);
    while (!mt_replace(&all_lanes, &lane->next_in_process, lane))
        continue;
    return lane;
}

static void claim_memory(struct mt_lane *teller, const struct mt_lane *lane) {
    uintptr_t start = (uintptr_t)lane;
    mt_write_words(&teller->writer, MT_RECORD_CLAIM, start, start + sizeof *lane, MT_OWNER_MEMTRACK);
}

bool mt_send_actor(struct mt_lane *lane) {
    struct mt_lane *outermost = mt_own_lane;
    if (!outermost || !outermost->actor_is_unsent)
        return true;
    outermost->actor_is_unsent = !mt_write_text(&lane->writer, MT_RECORD_ACTOR, outermost->actor);
    return !outermost->actor_is_unsent;
}

bool mt_introduce_thread(struct mt_lane *lane, uint64_t allocations) {
    if (!mt_thread.number)
        mt_thread.number = mt_add(&mt_hot.threads, 1);
    return mt_write_words(&lane->writer, MT_RECORD_THREAD, mt_thread.number, allocations, 0) && mt_send_actor(lane);
}

bool mt_open_first_lane(void) {
    mt_own_lane = make_lane(mt_state.slot, mt_gettid());
    if (!mt_own_lane)
        return false;
    claim_memory(mt_own_lane, mt_own_lane);
    for (const struct mt_lane *lane = disowned; lane; lane = lane->next_in_process) {
        uintptr_t cover = (uintptr_t)lane->writer.ring;
        claim_memory(mt_own_lane, lane);
        mt_write_words(&mt_own_lane->writer, MT_RECORD_CLAIM, cover, cover + MT_RING_SLOT_BYTES, MT_OWNER_MEMTRACK);
        if (lane->actor[0]) {
            memcpy(mt_own_lane->actor, lane->actor, sizeof lane->actor);
            mt_own_lane->actor_is_unsent = true;
        }
    }
    mt_thread.number = 0;
    mt_introduce_thread(mt_own_lane, 0);
    return true;
}

static struct mt_lane *take_over_lane(int tid) {
    for (int i = 0; i < LANES_PROBED; i++) {
        struct mt_lane *lane = mt_load(&next_to_probe);
        lane = lane ? lane : mt_load(&all_lanes);
        mt_store(&next_to_probe, lane->next_in_process);
        int owner = mt_load(&lane->tid);
        if (mt_syscall(SYS_tgkill, mt_state.pid, owner, 0) == -ESRCH && mt_replace(&lane->tid, &owner, tid)) {
            hand_to_this_thread(lane);
            return lane;
        }
    }
    return NULL;
}

static struct mt_lane *open_lane(int tid) {
    uint32_t index;
    enum mt_flag failure;
    struct mt_slot *slot = mt_take_slot(MT_RING_SLOT_BYTES, &index, &failure);
    if (!slot) {
        mt_give_up(failure, failure == MT_FLAG_OUT_OF_SLOTS ? "there are too many threads and forks at once"
                                                            : "no address space is left for a thread's records");
        return NULL;
    }
    mt_share_stamps();
    slot->ring.next = mt_load(&mt_state.process->new_rings);
    while (!mt_replace(&mt_state.process->new_rings, &slot->ring.next, index + 1))
        continue;
    struct mt_lane *lane = make_lane(slot, tid);
    if (lane)
        claim_memory(lane, lane);
    return lane;
}

static struct mt_lane *acquire_lane(struct mt_lane **place) {
    uint64_t mask = mt_block_signals();
    if (!*place) {
        /* A vfork child borrows its parent's thread, whose identity only glibc's record still has. */
        int tid = mt_getpid() == mt_state.pid ? mt_gettid() : mt_recorded_tid();
        struct mt_lane *lane = take_over_lane(tid);
        *place = lane ? lane : open_lane(tid);
        if (*place)
            mt_introduce_thread(*place, 0);
    }
    mt_set_signal_mask(mask);
    return *place;
}

/* A handler that leaves by longjmp abandons the hook that it interrupted. A hook that is really nested lies deeper on
 * the same stack, or on another one. */
static bool is_abandoned(const struct mt_lane *lane, uintptr_t newcomer) {
    struct mt_range stack = lane->unwinder.stack;
    stack_t alternate = {0};
    return newcomer >= lane->holder && mt_within(stack, newcomer) && mt_within(stack, lane->holder) &&
           mt_syscall(SYS_sigaltstack, 0, &alternate) == 0 && !(alternate.ss_flags & SS_ONSTACK);
}

struct mt_lane *mt_enter_slowly(uintptr_t holder) {
    if (!mt_is_tracking())
        return NULL;
    for (struct mt_lane **place = &mt_own_lane;; place = &(*place)->nested) {
        struct mt_lane *lane = *place ? *place : acquire_lane(place);
        if (!lane)
            return NULL;
        if (lane->holder && !is_abandoned(lane, holder))
            continue;
        if (lane->holder)
            mt_reset_unwinder(&lane->unwinder);
        lane->holder = holder;
        mt_signal_fence();
        return lane;
    }
}

void mt_leave_slowly(struct mt_lane *lane) {
    lane->interrupted = false;
    if (lane->traps) {
        lane->traps = false;
        mt_breakpoint();
    }
    if (mt_load(&mt_state.phase) != MT_TRACKING)
        return;
    if (lane->writer.generation != mt_state.generation)
        mt_raise_flag(MT_FLAG_UNKNOWN_BLOCKS); /* This hook began in the parent, and its record went nowhere. */
    else
        mt_park_if_asked();
}

static void release(struct mt_lane *lane) {
    mt_unmap(lane->writer.ring, MT_RING_SLOT_BYTES);
    mt_unmap(lane, sizeof *lane);
}

static bool is_own(const struct mt_lane *lane) {
    const struct mt_lane *own = mt_own_lane;
    while (own && own != lane)
        own = own->nested;
    return own;
}

uint64_t mt_inherited_stamp(void) {
    uint64_t last = 0;
    for (const struct mt_lane *lane = all_lanes; lane; lane = lane->next_in_process)
        last = lane->writer.stamper.last > last ? lane->writer.stamper.last : last;
    return last;
}

void mt_disown_lanes(void) {
    struct mt_lane *kept = NULL, *next;
    for (struct mt_lane *lane = disowned; lane; lane = next) {
        next = lane->next_in_process;
        if (!lane->holder)
            release(lane);
    }
    for (struct mt_lane *lane = all_lanes; lane; lane = next) {
        next = lane->next_in_process;
        if (!is_own(lane)) {
            release(lane);
            continue;
        }
        /* If a signal handler forked, the hook that it interrupted goes on writing here. */
        mt_cover(lane->writer.ring, MT_RING_SLOT_BYTES);
        lane->interrupted = true;
        lane->next_in_process = kept;
        kept = lane;
    }
    disowned = kept;
    all_lanes = next_to_probe = mt_own_lane = NULL;
}

static void tell_range(enum mt_record type, uintptr_t start, size_t bytes, uint64_t detail) {
    struct mt_lane *lane = mt_enter(MT_THIS_FRAME);
    if (!lane)
        return;
    mt_write_words(&lane->writer, type, start, start + bytes, detail);
    mt_leave(lane);
}

void mt_claim(uintptr_t start, size_t bytes, enum mt_owner owner) {
    tell_range(MT_RECORD_CLAIM, start, bytes, owner);
}

void mt_tell_mapping(const void *start, size_t bytes, enum mt_mapping change) {
    /* A task of a bare clone may not call malloc, but it may map memory, beside the thread whose lane it would find. */
    if (!mt_state.sampled && mt_gettid() == mt_recorded_tid())
        tell_range(MT_RECORD_MAPPING, (uintptr_t)start, bytes, change);
}
