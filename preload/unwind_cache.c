/* A hash table leads to the one cached stack that can match. Its first key is the innermost frame. Stacks that share
 * that, as those behind a wrapper of malloc do, hang from a Patricia trie: a branch names the innermost word in which
 * they differ, and that word's value makes the next key. */
#include "unwind_cache.h"

#include <string.h>

enum {
    /* A cache doubles when it has filled up this many times. Fresh pages cost about as much as the misses that fill
     * them. */
    FILLS_TO_GROW = 2,
    /* Every cache may grow to this many slots, which take 28 KiB with their lines. */
    FREE_SLOTS = 512,
    /* Beyond that, all threads together may have this many, which take 28 MiB. */
    SHARED_SLOTS = 1 << 19,
};

_Static_assert(!(MT_MAX_CACHE_SLOTS & (MT_MAX_CACHE_SLOTS - 1)), "the table's size is a power of two");
_Static_assert(sizeof(struct mt_stack_cache) / MT_CACHE_LINE <= UINT16_MAX, "a line's number fits a slot");

static uint32_t spent_slots;

MT_INLINE uint32_t first_line(uint32_t slots) {
    return slots * sizeof(struct mt_cache_slot) / MT_CACHE_LINE;
}

MT_INLINE uint32_t link_to(const struct mt_stack_cache *cache, const void *line) {
    return (uint32_t)((const char *)line - (const char *)cache);
}

static void empty(struct mt_stack_cache *cache, uint32_t slots) {
    memset(cache->slots, 0, slots * sizeof *cache->slots);
    cache->mask = slots - 1;
    cache->count = cache->chunk_count = 0;
    cache->next_line = first_line(slots) + 1;
    cache->last = &cache->lines[first_line(slots)].head;
    uint32_t self = link_to(cache, cache->last);
    *cache->last = (struct mt_stack_head){.hook = UINT32_MAX, .successors = {self, self}};
}

void mt_reset_cache(struct mt_stack_cache *cache, uintptr_t stack_start) {
    cache->base = stack_start;
    cache->fills = 0;
    empty(cache, MT_MIN_CACHE_SLOTS);
}

MT_INLINE bool is_full(const struct mt_stack_cache *cache) {
    uint32_t slots = cache->mask + 1, stacks = slots / MT_SLOTS_PER_STACK;
    return cache->count == stacks - 1 || cache->next_line >= first_line(slots) + stacks * MT_LINES_PER_STACK;
}

/* Tells whether a cache may double. The pages that it has once touched are its own for good. */
static bool may_double(struct mt_stack_cache *cache, uint32_t slots) {
    if (2 * slots <= FREE_SLOTS || 2 * slots <= cache->granted_slots)
        return true;
    if (slots == MT_MAX_CACHE_SLOTS || mt_load(&spent_slots) >= SHARED_SLOTS)
        return false;
    mt_add(&spent_slots, slots);
    cache->granted_slots = 2 * slots;
    return true;
}

static MT_COLD void make_room(struct mt_stack_cache *cache) {
    uint32_t slots = cache->mask + 1;
    cache->fills = (cache->fills + 1) % FILLS_TO_GROW;
    empty(cache, !cache->fills && may_double(cache, slots) ? 2 * slots : slots);
}

/* ---- Storing a stack ---- */

/* Stores `wanted` checks from `innermost` outward. If `outermost` comes too early, it is repeated. Returns the largest
 * of the places. */
MT_INLINE uintptr_t store_checks(uintptr_t base, uint32_t *places, uintptr_t *values, int wanted,
                                 const struct mt_check *innermost, const struct mt_check *outermost) {
    uintptr_t largest = 0;
#pragma GCC unroll 5
    for (int i = 0; i < wanted; i++) {
        uintptr_t place = (uintptr_t)innermost->place - base;
        largest = place > largest ? place : largest;
        places[i] = (uint32_t)place;
        values[i] = innermost->value;
        innermost -= innermost > outermost;
    }
    return largest;
}

/* Returns the line of the stack's head, or 0 if a word lies at or beyond the place `limit`. */
MT_INLINE uint32_t store_stack(struct mt_stack_cache *cache, const struct mt_frame_link *hook, uintptr_t limit,
                               const struct mt_check *checks, size_t count) {
    uint32_t outer = cache->chunk_count ? cache->chunks[cache->chunk_count - 1] : 0;
    for (size_t done = cache->chunk_count * MT_CHUNK_CHECKS; done + MT_HEAD_CHECKS < count; done += MT_CHUNK_CHECKS) {
        struct mt_stack_chunk *chunk = &cache->lines[cache->next_line].chunk;
        bool is_full = done + MT_CHUNK_CHECKS <= count;
        const struct mt_check *innermost = checks + (is_full ? done + MT_CHUNK_CHECKS : count) - 1;
        if (store_checks(cache->base, chunk->places, chunk->values, MT_CHUNK_CHECKS, innermost, checks) >= limit)
            return 0;
        chunk->outer = outer;
        outer = cache->chunks[cache->chunk_count] = link_to(cache, chunk);
        cache->next_line++;
        cache->chunk_count += is_full;
    }
    struct mt_stack_head *head = &cache->lines[cache->next_line].head;
    if (store_checks(cache->base, head->places, head->values, MT_HEAD_CHECKS, checks + count - 1, checks) >= limit)
        return 0;
    head->stack = (struct mt_stack){cache->count++, 0};
    head->hook = (uint32_t)((uintptr_t)hook - cache->base);
    head->successors[0] = head->successors[1] = link_to(cache, head);
    head->pc = hook->return_address;
    head->outer = outer;
    return cache->next_line++;
}

/* ---- The trie ---- */

static const uint64_t key_factor = 0x9e3779b97f4a7c15;

MT_INLINE uint64_t next_key(const struct mt_cache_slot *branch, uintptr_t value) {
    return (value + branch->line * key_factor) * key_factor;
}

MT_INLINE uint16_t tag_of(uint64_t key) {
    return (uint16_t)(key >> 48);
}

/* Returns the slot of a key, or else the empty one that it would take. */
MT_INLINE struct mt_cache_slot *find_slot(struct mt_stack_cache *cache, uint64_t key) {
    for (uint32_t index = (uint32_t)(key >> 34);; index++) {
        struct mt_cache_slot *slot = &cache->slots[index & cache->mask];
        if (mt_likely(slot->tag == tag_of(key)) || !slot->line)
            return slot;
    }
}

struct path {
    uint64_t key;
    /* The slot of the key, and the branch that led to it, or NULL. */
    struct mt_cache_slot *slot, *branch;
};

/* Follows the branches on the words up to a place. Each must lie farther out than the last. So a tag that matches by
 * chance leads neither in a circle nor to a read below the stack pointer, and a hook on another stack takes none. */
MT_INLINE struct path descend(struct mt_stack_cache *cache, const struct mt_frame_link *hook, uint32_t last_place) {
    uintptr_t passed = (uintptr_t)hook - cache->base - 1;
    struct path path = {.key = (hook->return_address + ((uintptr_t)hook << 16)) * key_factor};
    for (;;) {
        path.slot = find_slot(cache, path.key);
        if (path.slot->place <= passed || path.slot->place > last_place)
            return path;
        path.branch = path.slot;
        passed = path.branch->place;
        path.key = next_key(path.branch, mt_word_at(cache->base, path.branch->place));
    }
}

/* A word in which a cached stack differs from the present one, and its value in the cached one. */
struct difference {
    uint32_t place;
    uintptr_t value;
};

MT_INLINE bool is_checked(uintptr_t address, const struct mt_check *checks, size_t count) {
    while (count && (uintptr_t)checks[count - 1].place != address)
        count--;
    return count;
}

/* Finds the innermost word that both walks depend on, and that differs. The place is 0 if there is none. A saved frame
 * pointer that only the cached stack needs may hold anything in the present one, so it would make a useless branch. */
MT_INLINE struct difference find_difference(struct mt_stack_cache *cache, const struct mt_stack_head *head,
                                            const struct mt_check *checks, size_t count) {
    const uint32_t *places = head->places;
    const uintptr_t *values = head->values;
    for (uint32_t outer = head->outer, length = MT_HEAD_CHECKS;; length = MT_CHUNK_CHECKS) {
        for (uint32_t i = 0; i < length; i++)
            if (mt_word_at(cache->base, places[i]) != values[i] && is_checked(cache->base + places[i], checks, count))
                return (struct difference){places[i], values[i]};
        if (!outer)
            return (struct difference){0, 0};
        const struct mt_stack_chunk *chunk = &mt_follow_link(cache, outer)->chunk;
        places = chunk->places;
        values = chunk->values;
        outer = chunk->outer;
    }
}

MT_INLINE void put(struct mt_stack_cache *cache, uint64_t key, uint32_t line, uint32_t place) {
    *find_slot(cache, key) = (struct mt_cache_slot){tag_of(key), (uint16_t)line, place};
}

/* Makes the search find the stack at a line. Whatever it replaces is merely forgotten. */
MT_INLINE void link_stack(struct mt_stack_cache *cache, const struct mt_frame_link *hook, uint32_t line,
                          const struct mt_check *checks, size_t count) {
    struct path path = descend(cache, hook, UINT32_MAX);
    const struct mt_cache_slot *nearest = path.slot->line ? path.slot : path.branch;
    struct difference difference = {0, 0};
    if (nearest && mt_starts_at(cache->base, &cache->lines[nearest->line].head, hook))
        difference = find_difference(cache, &cache->lines[nearest->line].head, checks, count);
    if (difference.place && path.branch && path.branch->place > difference.place)
        path = descend(cache, hook, difference.place);
    if (difference.place && path.slot->line) {
        struct mt_cache_slot below = *path.slot;
        *path.slot = (struct mt_cache_slot){below.tag, (uint16_t)line, difference.place};
        path.key = next_key(path.slot, mt_word_at(cache->base, difference.place));
        put(cache, next_key(path.slot, difference.value), below.line, below.place);
    }
    put(cache, path.key, line, 0);
}

/* ---- Searching and adding ---- */

/* Makes a stack the first successor of the last one, and then the last one itself. */
MT_INLINE struct mt_stack *succeed(struct mt_stack_cache *cache, struct mt_stack_head *head) {
    cache->last->successors[1] = cache->last->successors[0];
    cache->last->successors[0] = link_to(cache, head);
    cache->last = head;
    return &head->stack;
}

struct mt_stack *mt_search_cache(struct mt_stack_cache *cache, const struct mt_frame_link *hook) {
    size_t line = descend(cache, hook, UINT32_MAX).slot->line;
    struct mt_stack_head *head = &cache->lines[line].head;
    if (!line || !mt_head_matches(cache->base, head, hook) || !mt_chunks_match(cache, cache->base, head))
        return NULL;
    return succeed(cache, head);
}

struct mt_stack *mt_cache_stack(struct mt_stack_cache *cache, const struct mt_frame_link *hook, uintptr_t stack_end,
                                const struct mt_check *checks, size_t count) {
    uintptr_t limit = stack_end - cache->base < UINT32_MAX ? stack_end - cache->base : UINT32_MAX;
    if ((uintptr_t)hook - cache->base >= limit)
        return NULL;
    if (mt_unlikely(is_full(cache)))
        make_room(cache);
    uint32_t line = store_stack(cache, hook, limit, checks, count);
    if (!line)
        return NULL;
    link_stack(cache, hook, line, checks, count);
    return succeed(cache, &cache->lines[line].head);
}
