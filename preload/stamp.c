#include "stamp.h"

#include <sys/mman.h>

enum { BATCH = 128, HEAT_FOR_BATCHES = 1 << 17, MOST_HEAT = HEAT_FOR_BATCHES + 2 * BATCH };

/* Stamps from the shared counter lie above any that the first lane can count up to by itself. */
static const uint64_t first_shared_stamp = 1ULL << 60;

struct mt_stamps mt_stamps;

void mt_prepare_stamps(void) {
    mt_syscall(SYS_madvise, &mt_stamps, sizeof mt_stamps, MADV_WIPEONFORK);
}

void mt_share_stamps(void) {
    uint64_t unused = 0;
    mt_replace(&mt_stamps.counter, &unused, first_shared_stamp);
    mt_store(&mt_stamps.shared, true);
}

void mt_suspend_batches(void) {
    mt_add(&mt_stamps.forks_under_way, 1);
}

void mt_resume_batches(void) {
    mt_add(&mt_stamps.forks_under_way, -1);
}

uint64_t mt_barrier_stamp(struct mt_stamper *stamper) {
    if (!mt_load(&mt_stamps.shared))
        return stamper->last + 1;
    return stamper->batch_end = mt_add(&mt_stamps.counter, MT_STAMP_SLACK);
}

/* Returns the first stamp of a new batch, which is a single stamp unless the lane is hot. */
static uint64_t take_batch(struct mt_stamper *stamper) {
    uint32_t size = stamper->heat >= HEAT_FOR_BATCHES ? BATCH : 1;
    if (size > 1 && !mt_load(&mt_stamps.batching))
        mt_store(&mt_stamps.batching, true);
    uint64_t end = mt_add(&mt_stamps.counter, size), first = end - size + 1;
    if (first != stamper->batch_end + 1)
        stamper->heat += stamper->heat < MOST_HEAT ? 2 * size : 0;
    else
        stamper->heat -= stamper->heat > size ? (size + 1) / 2 : 0;
    if (size > 1 && mt_load(&mt_stamps.forks_under_way))
        first = end;
    stamper->batch_end = end;
    return first;
}

uint64_t mt_shared_stamp(struct mt_stamper *stamper, uintptr_t address) {
    uint64_t *stripe = mt_stripe_of(address), stamp = stamper->last + 1;
    if (stamp > stamper->batch_end || mt_load(stripe) > stamper->batch_end ||
        mt_load(&mt_stamps.counter) - stamper->batch_end >= MT_STAMP_SLACK)
        stamp = take_batch(stamper);
    /* If this is still unset, the stamp was taken before any batch, and no mark is needed to keep it first. */
    if (mt_load(&mt_stamps.batching))
        for (uint64_t seen = mt_load(stripe);
             seen < stamper->batch_end && !mt_replace(stripe, &seen, stamper->batch_end);)
            continue;
    return stamp;
}
