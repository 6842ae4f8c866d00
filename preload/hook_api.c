#include "hook_api.h"

#include <string.h>

#include "hook_alloc.h"
#include "hook_cases_frameworks.h"
#include "life_request.h"
#include "record_alloc.h"
#include "record_loops.h"

/* Writes a record whose last field is a name. The word for the caller is left out if it is 0. */
static bool write_named(struct mt_ring_writer *ring, enum mt_record type, uint64_t value, uintptr_t caller,
                        const char *name) {
    size_t length = strnlen(name, MT_MAX_NAME_BYTES), start = caller ? 3 : 2, words = start + mt_text_words(length);
    uint64_t *record = mt_reserve(ring, words);
    if (!record)
        return false;
    record[2] = caller;
    mt_put_text(record + start, name, length);
    mt_publish(ring, record, type, words, value);
    return true;
}

static const char *or_else(const char *name, const char *fallback) {
    return name && *name ? name : fallback;
}

static void mark(enum mt_record type, const char *loop) {
    struct mt_thread_writer *writer = mt_enter(MT_THIS_FRAME);
    if (!writer)
        return;
    mt_record_mark(writer, type, or_else(loop, "loop"));
    mt_change_context();
    mt_leave(writer);
}

static void iteration_begin(const char *loop) {
    mark(MT_RECORD_LOOP_BEGIN, loop);
}

static void iteration_end(const char *loop) {
    mark(MT_RECORD_LOOP_END, loop);
}

/* A sampled run delays the name until its next sample, so that a scheduler can switch actors cheaply. */
static void set_actor(const char *name) {
    struct mt_thread_writer *writer = mt_enter(MT_THIS_FRAME);
    if (!writer)
        return;
    struct mt_thread_writer *outermost = mt_own_writer;
    size_t length = name ? strnlen(name, MT_MAX_NAME_BYTES) : 0;
    memcpy(outermost->actor, or_else(name, ""), length);
    outermost->actor[length] = 0;
    outermost->actor_is_unsent = true;
    if (!mt_state.sampled)
        mt_send_actor(writer);
    mt_change_account();
    mt_leave(writer);
}

/* Runs a call that writes records which the collector cannot do without, so that even a sampled run waits for room. */
#define WITHOUT_DROPPING(writer, call)                                                                                 \
    do {                                                                                                               \
        (writer)->ring.waits = true;                                                                                   \
        call;                                                                                                          \
        (writer)->ring.waits = !mt_state.sampled;                                                                      \
    } while (0)

static size_t actor_bytes(void) {
    struct mt_thread_writer *writer = mt_enter(MT_THIS_FRAME);
    if (!writer)
        return 0;
    if (mt_state.sampled)
        WITHOUT_DROPPING(writer, mt_send_thread(writer, mt_thread.allocations));
    mt_leave(writer);
    struct mt_stats stats;
    return mt_request_stats(MT_REQUEST_STATS, &stats) ? stats.actor_bytes : 0;
}

static bool is_address(const void *block) {
    return block && mt_fits_record((uintptr_t)block);
}

/* A pool's object may have the same address as the block that holds it. So the sampled set knows the object by a key
 * that no block can have. */
static const void *sampled_key(const void *object) {
    return (const void *)((uintptr_t)object << 1 | 1ULL << 62);
}

void mt_keep_table_closed(struct mt_thread_writer *writer) {
    if (mt_load(&mt_wiped.has_pools)) {
        mt_follow_young_table(writer);
        return;
    }
    mt_promote_young_blocks(writer, 1);
    mt_store(&mt_wiped.has_pools, true);
}

/* This does not go through mt_allocate: no allocator is called, and the record of the pool's name must come between the
 * sampling decision and the allocation's own record. */
static void track_alloc(void *block, size_t size, const char *space) {
    struct mt_thread_writer *writer = is_address(block) && !mt_skips(size) ? mt_enter(MT_THIS_FRAME) : NULL;
    if (!writer)
        return;
    size = size < UINT64_MAX >> MT_SIZE_SHIFT ? size : UINT64_MAX >> MT_SIZE_SHIFT;
    mt_note_case(writer);
    mt_keep_table_closed(writer);
    bool picked = !mt_state.sampled || (mt_picks(writer, size) && mt_add_sampled(sampled_key(block)));
    if (picked && write_named(&writer->ring, MT_RECORD_SPACE, 0, 0, or_else(space, "pool"))) {
        struct mt_stack *stack = mt_known_stack(&writer->unwinder, MT_THIS_FRAME);
        stack = stack ? stack : mt_record_stack(writer, MT_THIS_FRAME);
        if (stack) {
            writer->allocations++;
            mt_watch_allocation(writer, stack);
            mt_record_allocation(writer, stack, mt_disguise(block), size, MT_FUNCTION_TRACK_ALLOC);
        }
    }
    mt_leave(writer);
}

static void track_free(void *block, const char *space) {
    bool matters = is_address(block) && (!mt_state.sampled || mt_is_sampled(sampled_key(block)));
    struct mt_thread_writer *writer = matters ? mt_enter(MT_THIS_FRAME) : NULL;
    if (!writer)
        return;
    if (mt_state.sampled)
        mt_forget_sampled(sampled_key(block));
    WITHOUT_DROPPING(writer, write_named(&writer->ring, MT_RECORD_POOL_FREE, (uintptr_t)block,
                                         MT_THIS_FRAME->return_address, or_else(space, "pool")));
    mt_leave(writer);
}

static int get_stats(struct memtrack_stats *stats) {
    struct mt_stats f;
    if (!mt_request_stats(MT_REQUEST_STATS, &f))
        return 0;
    *stats = (struct memtrack_stats){f.allocations, f.frees, f.allocated_bytes, f.live_bytes, f.peak_bytes};
    return 1;
}

static size_t check(void) {
    struct mt_stats stats;
    return mt_request_stats(MT_REQUEST_NEWLY_LOST, &stats) ? stats.newly_lost_bytes : 0;
}

static void set_test(const char *name) {
    if (!mt_is_tracking() || !mt_may_name_cases())
        return;
    struct mt_case next = {0};
    mt_append_text(&next, or_else(name, ""));
    mt_enter_case(&next);
}

/* The collector looks the block up, so it must not be young. */
void mt_ignore_block(const void *inside) {
    struct mt_thread_writer *writer = is_address(inside) ? mt_enter(MT_THIS_FRAME) : NULL;
    if (!writer)
        return;
    mt_promote_young_blocks(writer, 0);
    mt_write_value(&writer->ring, MT_RECORD_IGNORE, (uintptr_t)inside);
    mt_leave(writer);
}

const struct memtrack_calls_ mt_calls = {
    sizeof mt_calls, iteration_begin, iteration_end, set_actor, actor_bytes,
    track_alloc,     track_free,      get_stats,     check,     set_test,
};
