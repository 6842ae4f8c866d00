#include "wire_sequence.h"

#include "sys_wipe.h"
#include "wire_state.h"

/* A writer is contended if its last WINDOW numbers took under a microsecond each, and other writers took at least an
 * eighth as many meanwhile. */
enum { BATCH = 128, WINDOW = 1 << 16, CONTENDED_WINDOW_NS = 1000 * WINDOW };

/* The shared counter starts above any number that the first writer can reach by itself. Package wire relies on this
 * value to turn a sequence number into a time. */
static const uint64_t first_shared_sequence = 1ULL << 60;

MT_WIPED struct mt_sequence mt_sequence;

void mt_prepare_sequence(void) {
    mt_wipe_on_fork(&mt_sequence, sizeof mt_sequence);
}

void mt_share_sequence(void) {
    uint64_t unused = 0;
    mt_cas(&mt_sequence.counter, &unused, first_shared_sequence);
    mt_store(&mt_sequence.shared, true);
}

void mt_suspend_batches(void) {
    mt_add(&mt_sequence.forks_under_way, 1);
}

void mt_resume_batches(void) {
    mt_add(&mt_sequence.forks_under_way, -1);
}

uint64_t mt_timed_sequence(struct mt_sequencer *sequencer, bool reads_clock) {
    uint64_t now = reads_clock ? mt_read_clock(&sequencer->clock) : 0;
    if (!mt_load(&mt_sequence.shared))
        return now > sequencer->last ? now : sequencer->last + 1;
    now += first_shared_sequence;
    for (uint64_t seen = mt_load(&mt_sequence.counter); seen < now;)
        if (mt_cas(&mt_sequence.counter, &seen, now))
            return now;
    return mt_add(&mt_sequence.counter, 1);
}

uint64_t mt_barrier_sequence(struct mt_sequencer *sequencer) {
    /* A fork wipes the flag. But every process's first record comes through here, and sets it again. */
    if (mt_unlikely(mt_state.config.timed_sequence)) {
        mt_store(&mt_sequence.timed, true);
        return mt_timed_sequence(sequencer, true);
    }
    if (!mt_load(&mt_sequence.shared))
        return sequencer->last + 1;
    return sequencer->batch_end = mt_add(&mt_sequence.counter, MT_SEQUENCE_SLACK);
}

static MT_COLD void end_window(struct mt_sequencer *sequencer, uint64_t counter) {
    uint64_t now = mt_now_ns();
    sequencer->contended =
        now - sequencer->window_ns < CONTENDED_WINDOW_NS && counter - sequencer->window_counter > WINDOW + WINDOW / 8;
    sequencer->window_ns = now;
    sequencer->window_counter = counter;
    sequencer->taken = 0;
    if (sequencer->contended)
        mt_store(&mt_sequence.batching, true);
}

/* Returns the first number of a new batch. The batch has only that number unless the writer is contended. */
static uint64_t take_batch(struct mt_sequencer *sequencer) {
    uint32_t size = sequencer->contended ? BATCH : 1;
    uint64_t end = sequencer->batch_end = mt_add(&mt_sequence.counter, size);
    sequencer->taken += size;
    if (mt_unlikely(sequencer->taken >= WINDOW))
        end_window(sequencer, end);
    return size > 1 && mt_load(&mt_sequence.forks_under_way) ? end : end - size + 1;
}

uint64_t mt_shared_sequence(struct mt_sequencer *sequencer, uintptr_t address) {
    uint64_t *stripe = mt_stripe_of(address), sequence = sequencer->last + 1;
    if (sequence > sequencer->batch_end || mt_load(stripe) > sequencer->batch_end ||
        mt_load(&mt_sequence.counter) - sequencer->batch_end >= MT_SEQUENCE_SLACK)
        sequence = take_batch(sequencer);
    /* If no writer has taken a batch yet, this number precedes every batch, and the stripe needs no mark to keep it
     * first. */
    if (mt_load(&mt_sequence.batching))
        for (uint64_t seen = mt_load(stripe);
             seen < sequencer->batch_end && !mt_cas(stripe, &seen, sequencer->batch_end);)
            continue;
    return sequence;
}
