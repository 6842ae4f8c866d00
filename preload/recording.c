#include "recording.h"

MT_TLS struct mt_thread mt_thread;

/* Only an outermost hook may call the allocator for itself; one nested in it borrows that one's sampler. */
static struct mt_sampler *sampler_for(struct mt_lane *lane) {
    struct mt_lane *outermost = mt_own_lane;
    if (!outermost)
        return NULL;
    if (!outermost->sampler && lane == outermost) {
        int saved = errno;
        lane->sampler = mt_next.calloc(1, sizeof *lane->sampler);
        errno = saved;
    }
    struct mt_sampler *sampler = outermost->sampler;
    if (sampler && !sampler->interval)
        *sampler = (struct mt_sampler){mt_derive_seed(mt_state.seed, mt_add(&mt_hot.seeded_threads, 1)),
                                       mt_state.sample_interval};
    return sampler;
}

bool mt_picks(struct mt_lane *lane, size_t size) {
    struct mt_sampler *sampler = sampler_for(lane);
    uint64_t earlier = mt_thread.allocations++;
    if (!sampler || !mt_sampler_picks(sampler, &mt_thread.budget, size))
        return false;
    mt_pay_owed_frees(&lane->writer);
    return mt_introduce_thread(lane, earlier);
}

void mt_count_towards_break(struct mt_lane *lane) {
    bool is_chosen = !mt_state.break_thread || mt_state.break_thread == mt_thread.number;
    if (++lane->allocations == mt_state.break_ordinal && is_chosen)
        lane->traps = lane->interrupted = true;
}

/* The thread's count of allocations tells the collector whether the block was temporary. */
bool mt_record_sampled_release(struct mt_lane *lane, void *block, enum mt_record type) {
    if (!mt_is_sampled(block))
        return false;
    mt_introduce_thread(lane, mt_thread.allocations);
    return mt_release_sampled(&lane->writer, block, type);
}

void mt_settle_realloc(struct mt_lane *lane, void *old, bool failed) {
    uint64_t *record = mt_reserve(&lane->writer, 2);
    if (record)
        mt_publish(&lane->writer, record, MT_RECORD_REALLOC_END, 2,
                   failed && (!mt_state.sampled || mt_add_sampled(old)));
}
