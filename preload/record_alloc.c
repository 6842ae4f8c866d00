#include "record_alloc.h"

#include "libc_next.h"
#include "record_loops.h"

/* Returns the thread's sampler, or NULL. A nested hook may have interrupted the allocator and so must not call it; it
 * shares the outermost writer's sampler. */
static struct mt_sampler *sampler_for(struct mt_thread_writer *writer) {
    struct mt_thread_writer *outermost = mt_own_writer;
    if (!outermost)
        return NULL;
    if (!outermost->sampler && writer == outermost) {
        int saved = errno;
        writer->sampler = mt_next.calloc(1, sizeof *writer->sampler);
        errno = saved;
    }
    struct mt_sampler *sampler = outermost->sampler;
    if (sampler && !sampler->interval)
        *sampler = (struct mt_sampler){mt_derive_seed(mt_state.config.seed, mt_add(&mt_wiped.seeded_threads, 1)),
                                       mt_state.config.sample_interval};
    return sampler;
}

bool mt_picks(struct mt_thread_writer *writer, size_t size) {
    struct mt_sampler *sampler = sampler_for(writer);
    uint64_t earlier = mt_thread.allocations++;
    if (!sampler || !mt_sampler_picks(sampler, &mt_thread.budget, size))
        return false;
    mt_flush_pending_frees(&writer->ring);
    return mt_send_thread(writer, earlier) && mt_send_kept_mark(writer);
}

/* The hooks handle a young block without a look at its ordinal, or at who frees it. So none is young that they must
 * look at: those of --break-at, and the loader's, whose frees reveal unloads. */
struct mt_stack *mt_record_stack(struct mt_thread_writer *writer, const struct mt_frame_link *hook) {
    mt_end_stretch(&writer->stretch, &writer->ring);
    struct mt_stack *stack = mt_send_stack(&writer->unwinder, &writer->ring, hook, false);
    if (stack && (mt_state.config.counts_allocations || mt_within(mt_layout.loader, hook->return_address)))
        stack->ticket = MT_NEVER_YOUNG;
    if (mt_unlikely(!mt_is_plain(writer)))
        mt_review_plainness(writer);
    return stack;
}

bool mt_watch_counted_allocation(struct mt_thread_writer *writer, const struct mt_stack *stack) {
    bool is_chosen = !mt_state.config.break_thread || mt_state.config.break_thread == mt_thread.number;
    if (writer->allocations == mt_state.config.break_ordinal && is_chosen)
        writer->traps = writer->interrupted = true;
    if (!mt_state.config.is_rerun)
        return false;
    const struct mt_rerun *rerun = &mt_state.process->rerun;
    uint64_t signature = writer->unwinder.signatures[stack->number];
    for (size_t i = 0; i < MT_WANTED_BLOCKS; i++)
        if (mt_matches_wanted(&rerun->wanted[i], writer, signature))
            return true;
    return !mt_load(&rerun->knows_wanted);
}

/* Waiting for room leaves frames behind, so the block stays disguised until that is over. */
void *mt_record_allocation(struct mt_thread_writer *writer, struct mt_stack *stack, void *disguised, size_t size,
                           enum mt_function function) {
    uint64_t *cell =
        mt_is_still_closed(&writer->young) ? NULL : mt_prepare_cell(writer, stack, disguised, size, function);
    if (cell)
        return mt_fill_cell(writer, cell, stack, mt_disguise(disguised), size);
    mt_end_stretch(&writer->stretch, &writer->ring);
    uint64_t *record = mt_reserve(&writer->ring, 3);
    /* If the sampled set has no room, we would miss the block's free. A pool's object is in that set already. */
    if (!record || (mt_state.sampled && function != MT_FUNCTION_TRACK_ALLOC && !mt_add_sampled(mt_disguise(disguised))))
        return mt_disguise(disguised);
    uint64_t sequence = mt_take_sequence(&writer->ring.sequencer, size >= MT_MIN_TIMED_BYTES);
    record[2] =
        size << MT_SIZE_SHIFT | (mt_thread.disabled ? MT_IGNORED : 0) | function << MT_FUNCTION_SHIFT | stack->number;
    void *block = mt_disguise(disguised);
    mt_publish_sequenced(&writer->ring, record, MT_RECORD_ALLOC, 3, (uintptr_t)block, sequence);
    return block;
}
