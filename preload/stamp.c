#include "stamp.h"

#include <sys/mman.h>

#include "state.h"

/* A lane is hot while its last WINDOW stamps took under a microsecond each, and others took a fair share meanwhile. */
enum { BATCH = 128, WINDOW = 1 << 16, HOT_WINDOW_NS = 1000 * WINDOW };

/* Stamps from the shared counter lie above any that the first lane can count up to by itself. wire.StampTime
 * knows this. */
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

uint64_t mt_timed_stamp(struct mt_stamper *stamper, bool reads_clock) {
    uint64_t now = reads_clock ? mt_read_clock(&stamper->clock) : 0;
    if (!mt_load(&mt_stamps.shared))
        return now > stamper->last ? now : stamper->last + 1;
    now += first_shared_stamp;
    for (uint64_t seen = mt_load(&mt_stamps.counter); seen < now;)
        if (mt_replace(&mt_stamps.counter, &seen, now))
            return now;
    return mt_add(&mt_stamps.counter, 1);
}

uint64_t mt_barrier_stamp(struct mt_stamper *stamper) {
    /* Every process starts with a record that comes here, so the flag outlives the wipe of a fork. */
    if (mt_unlikely(mt_state.timed_sequence)) {
        mt_store(&mt_stamps.timed, true);
        return mt_timed_stamp(stamper, true);
    }
    if (!mt_load(&mt_stamps.shared))
        return stamper->last + 1;
    return stamper->batch_end = mt_add(&mt_stamps.counter, MT_STAMP_SLACK);
}

static MT_COLD void end_window(struct mt_stamper *stamper, uint64_t counter) {
    uint64_t now = mt_now_ns();
    stamper->hot = now - stamper->window_ns < HOT_WINDOW_NS && counter - stamper->window_stamp > WINDOW + WINDOW / 8;
    stamper->window_ns = now;
    stamper->window_stamp = counter;
    stamper->taken = 0;
    if (stamper->hot)
        mt_store(&mt_stamps.batching, true);
}

/* Returns the first stamp of a new batch, which is a single stamp unless the lane is hot. */
static uint64_t take_batch(struct mt_stamper *stamper) {
    uint32_t size = stamper->hot ? BATCH : 1;
    uint64_t end = stamper->batch_end = mt_add(&mt_stamps.counter, size);
    if (mt_unlikely((stamper->taken += size) >= WINDOW))
        end_window(stamper, end);
    return size > 1 && mt_load(&mt_stamps.forks_under_way) ? end : end - size + 1;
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
