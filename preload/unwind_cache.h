/* The whole stacks that a lane has lately allocated from. Most programs alternate among a few, and a stack that is
 * recognised needs no walk and is sent as a number.
 *
 * A stack is recognised by its innermost frame and by every word that the walk read. Those loads do not depend on each
 * other, unlike the steps of a walk. Only stacks that lie wholly on the thread's own are kept, so all can be read. */
#pragma once

#include "sys.h"

#pragma GCC visibility push(hidden)

enum { MT_CACHE_WAYS = 8, MT_CACHE_WORDS = 60, MT_CACHE_UNROLL = 4, MT_CACHE_OFFSET_BITS = 16 };

struct mt_stack_cache {
    /* A key is the innermost return address and stack address in one word, or 0. Behind a wrapper of malloc several
     * stacks have the same key, so a set has many ways, in which the newest comes first. */
    __attribute__((aligned(64))) uint64_t keys[MT_CACHED_STACKS];
    uint8_t numbers[MT_CACHED_STACKS];
    struct mt_cached_stack {
        uintptr_t pc;
        /* The bits of bp that matter: all or none. */
        uintptr_t fp, fp_mask;
        size_t count;
        /* Each is a value, and below it its distance in words from the innermost frame. The inner come first. */
        uint64_t words[MT_CACHE_WORDS];
    } stacks[MT_CACHED_STACKS];
};

MT_INLINE uint64_t mt_stack_key(uintptr_t pc, uintptr_t sp) {
    return (pc + (sp << 16)) * 0x9e3779b97f4a7c15ULL;
}

MT_INLINE size_t mt_first_way(uint64_t key) {
    return (key >> 56) % MT_CACHED_STACKS & -(size_t)MT_CACHE_WAYS;
}

MT_INLINE bool mt_stack_matches(const struct mt_cached_stack *cached, const struct mt_frame_link *hook) {
    const uintptr_t *sp = (const uintptr_t *)(hook + 1);
    const uint64_t *word = cached->words, *end = word + cached->count;
    /* With the same key and return address, the stack address is the same too. */
    if (mt_unlikely(cached->pc != hook->return_address))
        return false;
    uintptr_t difference = (cached->fp ^ hook->saved_fp) & cached->fp_mask;
    do {
#pragma GCC unroll 4
        for (int i = 0; i < MT_CACHE_UNROLL; i++)
            difference |= sp[(uint16_t)word[i]] ^ word[i] >> MT_CACHE_OFFSET_BITS;
        word += MT_CACHE_UNROLL;
    } while (!difference && word < end);
    return !difference;
}

/* Returns the number of the stack that the caller of a hook is on, or -1. */
MT_INLINE long mt_find_cached_stack(const struct mt_stack_cache *cache, const struct mt_frame_link *hook) {
    uint64_t key = mt_stack_key(hook->return_address, (uintptr_t)(hook + 1));
    for (size_t way = mt_first_way(key), end = way + MT_CACHE_WAYS; way < end; way++)
        if (cache->keys[way] == key && mt_stack_matches(&cache->stacks[cache->numbers[way]], hook))
            return cache->numbers[way];
    return -1;
}

#pragma GCC visibility pop
