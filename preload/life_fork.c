#include "life_fork.h"

#include "life_exit.h"
#include "life_join.h"
#include "life_request.h"
#include "record_young.h"
#include "sys_wipe.h"
#include "wire_modules.h"
#include "wire_region.h"

static MT_TLS struct mt_fork *under_way;
static uint64_t fork_count;

void mt_before_fork(struct mt_fork *fork) {
    *fork = (struct mt_fork){.outer = under_way};
    struct mt_thread_writer *writer = mt_enter(MT_THIS_FRAME);
    if (!writer)
        return;
    enum mt_flag failure;
    /* The young table is shared memory, which a fork does not copy. So the child inherits only from records. */
    mt_promote_young_blocks(writer, 1);
    fork->generation = mt_state.generation;
    fork->number = mt_add(&fork_count, 1);
    fork->slot = mt_take_slot(MT_SLOT_BYTES, &fork->index, &failure);
    if (fork->slot)
        mt_write_value(&writer->ring, MT_RECORD_FORK, fork->index);
    mt_leave(writer);
    under_way = fork;
}

void mt_after_fork(struct mt_fork *fork, int result) {
    if (result == 0) {
        mt_is_tracking();
        under_way = NULL;
        return;
    }
    under_way = fork->outer;
    if (fork->slot) {
        mt_unmap(fork->slot, MT_SLOT_BYTES);
        mt_send_words(MT_RECORD_FORK_END, fork->index, result > 0 ? (uint64_t)result : 0, 0);
    }
    if (fork->number && fork->generation == mt_load(&mt_wiped.generation))
        mt_hold_young_table(-1);
}

/* Pushes this child's slot on its parent's stack of new children. Returns false if the collector no longer listens on
 * the parent's slot. */
static bool announce(struct mt_process *parent, uint32_t parent_generation, uint32_t index) {
    uint64_t stack = mt_load(&parent->new_children);
    do {
        if (stack >> 32 != parent_generation)
            return false;
        mt_state.process->next_child = (uint32_t)stack;
    } while (!mt_cas(&parent->new_children, &stack, (uint64_t)parent_generation << 32 | (index + 1)));
    mt_ring_doorbell(parent);
    return true;
}

static bool claim_slot(struct mt_fork *fork) {
    struct mt_process *parent = mt_state.process;
    uint32_t parent_generation = mt_state.generation;
    enum mt_flag failure;
    if (!fork->slot)
        fork->slot = mt_take_slot(MT_SLOT_BYTES, &fork->index, &failure);
    if (!fork->slot)
        return false;
    mt_state.slot = fork->slot;
    fork->slot = NULL;
    mt_describe_process();
    mt_state.process->cut = mt_inherited_sequence();
    mt_state.process->flags = mt_state.process->parent_pid == 0 ? MT_FLAG_NEW_PID_NAMESPACE : 0;
    return announce(parent, parent_generation, fork->index);
}

static void reset_for_child(const struct mt_fork *fork) {
    /* The parent does not count a raw fork, so such a child's seed comes from its pid. Otherwise siblings would all
     * draw the same samples. */
    mt_state.config.seed =
        mt_derive_seed(~mt_state.config.seed, fork->number ? fork->number : (uint64_t)mt_getpid() << 32);
    mt_state.config.must_wait = false;
    mt_thread.budget = mt_thread.allocations = fork_count = 0;
    under_way = NULL;
    mt_forget_all_modules();
    mt_forget_request();
}

void mt_adopt_child(void) {
    struct mt_fork raw = {0}, *fork = under_way ? under_way : &raw;
    struct mt_slot *parent = mt_state.slot;
    mt_state.forked_from = mt_state.pid;
    bool announced = claim_slot(fork);
    mt_disown_writers();
    mt_unmap(mt_window(parent), MT_WINDOW_BYTES);
    mt_map_over(parent, MT_PAGE);
    reset_for_child(fork);
    if (announced) {
        mt_begin_tracking();
    } else {
        mt_leave_region();
        mt_join_collector(false);
    }
}

int mt_run_clone(void *clone) {
    struct mt_clone *child = clone;
    mt_wipe_by_hand();
    mt_after_fork(&child->fork, 0);
    mt_exit_checked(child->body(child->argument));
}
