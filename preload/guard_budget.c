/* There are two budgets. Tokens stand for time, and are spent for good. Room stands for memory, and comes back when a
 * block is freed. Threads race for both, which can only make them a little larger or smaller. */
#include "guard_budget.h"

#include "guard_pages.h"

enum {
    /* A token pays for one small block. A large one takes another for each so many pages. */
    MAX_TOKENS = 4096,
    PAGES_PER_TOKEN = 8,
    /* An exact run earns a token by the count of allocations, so that a program which repeats itself gets the same
     * findings. A sampled run earns it by the time, which bounds the share of that which it costs. */
    ALLOCATIONS_PER_TOKEN = 2048,
    NS_PER_TOKEN = 1000000,
    TOKENS_PER_CASE = 32,

    /* Room is counted in live blocks. Each takes two of the kernel's mappings, of which a process may have some 65,000.
     * Long-lived blocks may fill it as a program starts, so it grows: with each test case, and whenever the number of
     * tokens that have been earned doubles. */
    FIRST_ROOM = 640,
    MAX_ROOM = 4096,
    ROOM_PER_DOUBLING = 16,
    ROOM_PER_CASE = 8,

    /* A place that has had a page leaves a quarter of each budget to the others. One that has had FEW leaves half. */
    FEW = 8,
    PLACE_BITS = 15,
};

static int64_t tokens = MAX_TOKENS, room = FIRST_ROOM;
static uint64_t all_earned, earned_until;
static uint32_t last_case;
/* Counts the pages of the places that hash alike, up to FEW. */
static MT_LARGE uint8_t counts[1 << PLACE_BITS];

static void raise_to_at_most(int64_t *budget, uint64_t amount, int64_t limit) {
    int64_t sum = mt_load(budget) + (int64_t)amount;
    mt_store(budget, sum < limit ? sum : limit);
}

static __attribute__((noinline)) void earn(uint64_t amount) {
    uint64_t after = mt_add(&all_earned, amount), before = after - amount;
    raise_to_at_most(&tokens, amount, MAX_TOKENS);
    if ((before ^ after) > before)
        raise_to_at_most(&room, ROOM_PER_DOUBLING, MAX_ROOM);
}

static MT_COLD void begin_case(uint32_t version) {
    mt_store(&last_case, version);
    raise_to_at_most(&tokens, TOKENS_PER_CASE, MAX_TOKENS);
    raise_to_at_most(&room, ROOM_PER_CASE, MAX_ROOM);
}

bool mt_deserves_page(const struct mt_thread_writer *writer, const struct mt_frame_link *hook, size_t size) {
    if (mt_state.sampled) {
        uint64_t now = mt_now_ns() / NS_PER_TOKEN, then = mt_swap(&earned_until, now);
        earn(now > then && then ? now - then : 0);
    } else if (mt_unlikely((writer->allocations + 1) % ALLOCATIONS_PER_TOKEN == 0)) {
        earn(1);
    }
    if (mt_unlikely(writer->case_version > mt_load(&last_case)))
        begin_case(writer->case_version);
    /* In a busy program this is the usual answer, and it needs no look at the place. */
    if (mt_load(&tokens) <= 0 || mt_load(&mt_paged_count) >= mt_load(&room))
        return false;
    uint8_t *count = &counts[mt_place_of(writer, hook) >> (64 - PLACE_BITS)];
    int64_t quarters_left_alone = (*count > 0) + (*count >= FEW);
    int64_t balance = mt_load(&tokens) - 1 - (int64_t)(size / (PAGES_PER_TOKEN * MT_PAGE));
    if (mt_likely(4 * balance < quarters_left_alone * MAX_TOKENS ||
                  4 * (int64_t)mt_load(&mt_paged_count) >= (4 - quarters_left_alone) * mt_load(&room)))
        return false;
    mt_store(&tokens, balance);
    *count += *count < FEW;
    return true;
}
