/* The shadow has a byte for each granule of libc's heap. It marks the edges of the blocks of guard_chunks.h, and all of
 * those that are in quarantine. It lies apart from the heap, so no overflow can damage it. */
#pragma once

#include "guard_block.h"

enum {
    /* The granule is inside a live block, or is not ours. A value below MT_GRANULE counts the bytes of a last granule.
     */
    MT_SHADOW_PLAIN = 0,
    /* The granule follows a block's last one. */
    MT_SHADOW_BACK = MT_GRANULE,
    MT_SHADOW_FREED,
    /* The granule precedes a block. The other bits of its value are the block's own; see guard_chunks.c. */
    MT_SHADOW_FRONT = 0x80,
};

/* The shadow is a tree of three levels. Each leaf covers this many bytes of the heap. */
enum { MT_LEAF_BITS = 24, MT_BRANCH_BITS = 12, MT_ADDRESS_BITS = 48 };
enum { MT_BRANCHES = 1 << (MT_ADDRESS_BITS - MT_BRANCH_BITS - MT_LEAF_BITS), MT_LEAF_SPAN = 1 << MT_LEAF_BITS };

MT_EXTERN uint8_t **mt_shadow_branches[MT_BRANCHES];

/* In place of a leaf, this says that the whole span has slabs, which keep the states of their blocks themselves. */
#define MT_SLAB_LEAF ((uint8_t *)1)

MT_INLINE uint8_t *mt_leaf_of(uintptr_t address) {
    uintptr_t leaf_number = address >> MT_LEAF_BITS;
    uint8_t **branch = address >> MT_ADDRESS_BITS ? NULL : mt_load(&mt_shadow_branches[leaf_number >> MT_BRANCH_BITS]);
    return mt_likely(branch) ? mt_load(&branch[leaf_number % (1 << MT_BRANCH_BITS)]) : NULL;
}

/* Returns the byte for an address, or NULL if no such block has ever been near it. */
MT_INLINE uint8_t *mt_shadow_of(uintptr_t address) {
    uint8_t *leaf = mt_leaf_of(address);
    return leaf && leaf != MT_SLAB_LEAF ? leaf + address % MT_LEAF_SPAN / MT_GRANULE : NULL;
}

MT_INLINE uint8_t mt_read_shadow(uintptr_t address) {
    const uint8_t *shadow = mt_shadow_of(address);
    return shadow ? mt_load(shadow) : MT_SHADOW_PLAIN;
}

/* Tells whether one word of a range's leaf shows that the range is plain. It is not empty. */
MT_INLINE bool mt_is_plain_and_short(const uint8_t *leaf, uintptr_t start, size_t bytes) {
    uint64_t word;
    if (bytes > (sizeof word - 1) * MT_GRANULE || start % MT_LEAF_SPAN > MT_LEAF_SPAN - sizeof word * MT_GRANULE)
        return false;
    __builtin_memcpy(&word, leaf + start % MT_LEAF_SPAN / MT_GRANULE, sizeof word);
    return word << 8 * (sizeof word - 1 - (start % MT_GRANULE + bytes - 1) / MT_GRANULE) == 0;
}

MT_INLINE bool mt_in_one_leaf(uintptr_t first, uintptr_t last) {
    return (first ^ last) >> MT_LEAF_BITS == 0;
}

/* Like mt_shadow_of, but it makes the leaf if necessary. Returns NULL if there is no memory for that. */
uint8_t *mt_add_shadow(struct mt_thread_writer *writer, uintptr_t address);

/* Gives an address's span to slabs. Returns false if there is no memory for that. */
bool mt_mark_as_slabs(struct mt_thread_writer *writer, uintptr_t address);

/* Returns the first granule that is not plain, among those that a range touches, or 0. */
uintptr_t mt_next_marked(uintptr_t start, uintptr_t end);
