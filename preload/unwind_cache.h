/* The stack cache: the whole stacks from which a thread has recently allocated. Most programs alternate among a few. A
 * stack that is found here needs no walk, and is sent as a number.
 *
 * A stack matches if its innermost frame is the same, and so is every word that its walk read. Unlike the steps of a
 * walk, those loads do not depend on each other. Only stacks that lie wholly within the thread's own stack are cached,
 * so every word can be read safely. */
#pragma once

#include "arch.h"

enum { MT_CACHE_WAYS = 8, MT_CACHE_WORDS = 60, MT_CACHE_UNROLL = 4, MT_CACHE_OFFSET_BITS = 16 };

/* A stack that has been sent to the collector. */
struct mt_stack {
    /* The number by which the ring's records refer to it. */
    uint64_t number;
    /* This belongs to the layer above. It is 0 when the stack has just been sent. */
    uint64_t ticket;
};

struct mt_stack_cache {
    /* A key is a hash of the innermost return address and stack pointer, or 0 for an empty way. Stacks that share a
     * wrapper of malloc can have the same key, so the cache is set-associative, with the newest way of a set first. */
    __attribute__((aligned(64))) uint64_t keys[MT_CACHED_STACKS];
    /* For each way, the index of its stack, which is also the number by which the collector knows it. */
    uint8_t numbers[MT_CACHED_STACKS];
    struct mt_cached_stack {
        struct mt_stack stack;
        uintptr_t pc;
        /* fp_mask is all ones if the walk depended on the frame pointer, and otherwise 0. */
        uintptr_t fp, fp_mask;
        size_t count;
        /* Each has the expected value in its high bits, and in its low bits the distance in words from the innermost
         * frame. They are in order from inner to outer. */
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
    const uintptr_t *sp = (const uintptr_t *)mt_caller_sp(hook);
    const uint64_t *word = cached->words, *end = word + cached->count;
    /* If the key and the return address match, the stack pointer must match too. */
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

/* Returns the stack that the hook's caller is on, or NULL. */
MT_INLINE struct mt_stack *mt_find_cached_stack(struct mt_stack_cache *cache, const struct mt_frame_link *hook) {
    uint64_t key = mt_stack_key(hook->return_address, mt_caller_sp(hook));
    for (size_t way = mt_first_way(key), end = way + MT_CACHE_WAYS; way < end; way++)
        if (cache->keys[way] == key && mt_stack_matches(&cache->stacks[cache->numbers[way]], hook))
            return &cache->stacks[cache->numbers[way]].stack;
    return NULL;
}
