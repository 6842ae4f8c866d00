/* Threads race for these variables, which can only make the budget a little larger or smaller. */
#include "guard_budget.h"

#include "guard_pages.h"

enum {
    /* A token pays for one small block. A large one takes another for each so many pages. */
    FIRST_TOKENS = 4096,
    PAGES_PER_TOKEN = 8,
    /* An exact run earns a token by the count of allocations, so that a program which repeats itself gets the same
     * findings. A sampled run earns it by the time, which bounds the share of that which it costs. */
    ALLOCATIONS_PER_TOKEN = 2048,
    NS_PER_TOKEN = 1000000,
    /* A place that has had a page leaves this many tokens to the others. One that has had FEW leaves twice as many. */
    RESERVE = 1024,
    FEW = 8,
    PLACE_BITS = 15,
};

static int32_t tokens = FIRST_TOKENS;
static uint64_t earned_until_ns;
/* Counts the pages of the places that hash alike, up to FEW. */
static MT_LARGE uint8_t counts[1 << PLACE_BITS];

static int64_t earnings(const struct mt_thread_writer *writer) {
    if (!mt_state.sampled)
        return writer->allocations % ALLOCATIONS_PER_TOKEN == ALLOCATIONS_PER_TOKEN - 1;
    uint64_t now = mt_now_ns() / NS_PER_TOKEN;
    return (int64_t)(now - mt_swap(&earned_until_ns, now));
}

/* The caller alone would make one place of all who share a wrapper such as xmalloc. The depth of the stack tells most
 * of them apart, and is the same in every run. */
static uint8_t *count_of_place(const struct mt_thread_writer *writer, const struct mt_frame_link *hook) {
    uint64_t depth = writer->unwinder.stack.end - (uintptr_t)hook, caller = hook->return_address % MT_PAGE;
    return &counts[(depth * MT_PAGE + caller) * MT_SIGNATURE_FACTOR >> (64 - PLACE_BITS)];
}

bool mt_deserves_page(const struct mt_thread_writer *writer, const struct mt_frame_link *hook, size_t size) {
    int64_t balance = __atomic_load_n(&tokens, __ATOMIC_RELAXED), earned = earnings(writer);
    if (mt_unlikely(earned > 0)) {
        balance = balance + earned < FIRST_TOKENS ? balance + earned : FIRST_TOKENS;
        __atomic_store_n(&tokens, (int32_t)balance, __ATOMIC_RELAXED);
    }
    if (balance <= 0)
        return false;
    uint8_t *count = count_of_place(writer, hook);
    int64_t reserve = RESERVE * ((*count > 0) + (*count >= FEW));
    int64_t cost = 1 + (int64_t)(size / (PAGES_PER_TOKEN * MT_PAGE));
    if (mt_likely(balance - cost < reserve) || mt_load(&mt_paged_count) + reserve >= MT_MAX_PAGED_BLOCKS)
        return false;
    __atomic_store_n(&tokens, (int32_t)(balance - cost), __ATOMIC_RELAXED);
    *count += *count < FEW;
    return true;
}
