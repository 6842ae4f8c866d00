/* The stack cache: the whole stacks from which a thread has recently allocated. A stack that is found here needs no
 * walk, and is sent as a number.
 *
 * A stack matches if its innermost frame is the same, and so is every word that its walk read. Unlike the steps of a
 * walk, those loads do not depend on each other. Only stacks that lie wholly within the thread's own stack are cached,
 * so every word can be read safely.
 *
 * Programs repeat themselves, so each stack names the two that have last followed it. Those are tried first, and only
 * then is the cache searched.
 *
 * Nothing is evicted alone. A full cache is emptied, which misses hardly more often, and it grows if it keeps filling
 * up. So a thread touches memory only in proportion to its misses. */
#pragma once

#include "arch.h"

enum {
    MT_CACHE_LINE = 64,
    MT_HEAD_CHECKS = 2,
    MT_CHUNK_CHECKS = 5,
    /* A signal frame takes three checks, and the innermost frame pointer takes one. */
    MT_MAX_CHECKS = 3 * MT_MAX_FRAMES + 1,
    MT_MAX_CHUNKS = MT_MAX_CHECKS / MT_CHUNK_CHECKS + 1,
    /* A stack takes at most two slots, so the table is never more than half full. */
    MT_SLOTS_PER_STACK = 4,
    MT_LINES_PER_STACK = 3,
    MT_MIN_CACHE_SLOTS = 256,
    MT_MAX_CACHE_SLOTS = (MT_CACHED_STACKS + 1) * MT_SLOTS_PER_STACK,
};

/* A stack that has been sent to the collector. */
struct mt_stack {
    /* The number by which the ring's records refer to it. */
    uint64_t number;
    /* This belongs to the layer above. It is 0 when the stack has just been sent. */
    uint64_t ticket;
};

/* A word of the stack that a walk read, and the value that it had. */
struct mt_check {
    const uintptr_t *place;
    uintptr_t value;
};

/* A cached stack is a head and a list of chunks, each of them a cache line with checks from inner to outer. Stacks
 * share their outer chunks. A place is an offset in the thread's stack, and a link is one in struct mt_stack_cache. */
struct mt_stack_chunk {
    uintptr_t values[MT_CHUNK_CHECKS];
    uint32_t places[MT_CHUNK_CHECKS];
    /* The link to the next chunk, or 0. */
    uint32_t outer;
};

struct mt_stack_head {
    struct mt_stack stack;
    /* The return address of the hook, and the place of its frame. */
    uintptr_t pc;
    uint32_t hook;
    uint32_t outer;
    uintptr_t values[MT_HEAD_CHECKS];
    uint32_t places[MT_HEAD_CHECKS];
    /* Links to the heads that have followed this one, the latest first. */
    uint32_t successors[2];
};

union mt_cache_line {
    struct mt_stack_head head;
    struct mt_stack_chunk chunk;
};
_Static_assert(sizeof(union mt_cache_line) == MT_CACHE_LINE, "a head or a chunk is one cache line");

struct mt_cache_slot {
    /* Bits of the key that did not choose the slot. */
    uint16_t tag;
    /* The line of a stack's head, or 0 in an empty slot. In a branch, it is one of the stacks below. */
    uint16_t line;
    /* In a branch, the word that tells its stacks apart. Otherwise 0. */
    uint32_t place;
};

struct mt_stack_cache {
    /* The start of the thread's stack. */
    uintptr_t base;
    /* The stack that was last found or added. An empty cache has one that matches nothing. */
    struct mt_stack_head *last;
    /* The number of slots in use, less one. */
    uint32_t mask;
    /* How many stacks there are, and the first unused line. */
    uint32_t count, next_line;
    /* How often the cache has filled up at its present size. */
    uint32_t fills;
    /* How many slots it has had at most. */
    uint32_t granted_slots;
    /* Links to the full chunks of the previous walk's stack, outermost first. */
    uint32_t chunk_count, chunks[MT_MAX_CHUNKS];
    /* The lines follow the slots that are in use. The last stack may overrun the lines' share. */
    union __attribute__((aligned(MT_CACHE_LINE))) {
        struct mt_cache_slot slots[MT_MAX_CACHE_SLOTS];
        union mt_cache_line lines[MT_MAX_CACHE_SLOTS * sizeof(struct mt_cache_slot) / MT_CACHE_LINE +
                                  (MT_CACHED_STACKS + 1) * MT_LINES_PER_STACK + MT_MAX_CHUNKS];
    };
};

/* Empties the cache, and brings it back to its least size. */
void mt_reset_cache(struct mt_stack_cache *cache, uintptr_t stack_start);

/* Call this after each walk, with the number of outer checks that it has in common with the one before. */
MT_INLINE void mt_keep_checks(struct mt_stack_cache *cache, size_t kept) {
    if (cache->chunk_count > kept / MT_CHUNK_CHECKS)
        cache->chunk_count = (uint32_t)(kept / MT_CHUNK_CHECKS);
}

/* Adds the stack of the hook's caller, given at least one check, outermost first. Returns NULL if it is unfit. */
struct mt_stack *mt_cache_stack(struct mt_stack_cache *cache, const struct mt_frame_link *hook, uintptr_t stack_end,
                                const struct mt_check *checks, size_t count);

/* Like mt_find_cached_stack, but does not try the successors first. */
struct mt_stack *mt_search_cache(struct mt_stack_cache *cache, const struct mt_frame_link *hook);

/* ---- The match. It is bound by its loads, and the empty asm statements keep the compiler from adding any. ---- */

MT_INLINE union mt_cache_line *mt_follow_link(struct mt_stack_cache *cache, uint32_t link) {
    char *line = (char *)cache + link;
    __asm__("" : "+r"(line));
    return (union mt_cache_line *)line;
}

MT_INLINE uintptr_t mt_word_at(uintptr_t base, uint32_t place) {
    return *(const uintptr_t *)(base + place);
}

MT_INLINE bool mt_check_holds(uintptr_t base, uint32_t place, const uintptr_t *value) {
    uintptr_t word = mt_word_at(base, place);
    __asm__("" : "+r"(word));
    return mt_likely(word == *value);
}

MT_INLINE bool mt_two_checks_hold(uintptr_t base, const uint32_t *places, const uintptr_t *values) {
    uint64_t both = places[0] | (uint64_t)places[1] << 32;
    __asm__("" : "+r"(both));
    return mt_check_holds(base, (uint32_t)both, values) && mt_check_holds(base, (uint32_t)(both >> 32), values + 1);
}

MT_INLINE bool mt_starts_at(uintptr_t base, const struct mt_stack_head *head, const struct mt_frame_link *hook) {
    return mt_likely(head->pc == hook->return_address) && mt_likely(head->hook == (uintptr_t)hook - base);
}

MT_INLINE bool mt_head_matches(uintptr_t base, const struct mt_stack_head *head, const struct mt_frame_link *hook) {
    return mt_starts_at(base, head, hook) && mt_two_checks_hold(base, head->places, head->values);
}

MT_INLINE bool mt_chunks_match(struct mt_stack_cache *cache, uintptr_t base, const struct mt_stack_head *head) {
    for (uint32_t outer = head->outer; outer;) {
        const struct mt_stack_chunk *chunk = &mt_follow_link(cache, outer)->chunk;
        outer = chunk->outer;
        if (!mt_two_checks_hold(base, chunk->places, chunk->values) ||
            !mt_two_checks_hold(base, chunk->places + 2, chunk->values + 2) ||
            !mt_check_holds(base, chunk->places[4], chunk->values + 4))
            return false;
    }
    return true;
}

/* Returns the stack that the hook's caller is on, or NULL. */
MT_INLINE struct mt_stack *mt_find_cached_stack(struct mt_stack_cache *cache, const struct mt_frame_link *hook) {
    uintptr_t base = cache->base;
    struct mt_stack_head *head = &mt_follow_link(cache, cache->last->successors[0])->head;
    if (mt_unlikely(!mt_head_matches(base, head, hook))) {
        head = &mt_follow_link(cache, cache->last->successors[1])->head;
        if (!mt_head_matches(base, head, hook))
            return mt_search_cache(cache, hook);
    }
    if (mt_unlikely(!mt_chunks_match(cache, base, head)))
        return mt_search_cache(cache, hook);
    cache->last = head;
    return &head->stack;
}
