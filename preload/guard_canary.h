/* A block that has no guard page lies between canaries:
 *
 *   | front word | the block | the rest of its last granule | back word |
 *
 * A freed block keeps its contents, so that a program which reads it goes on as it would natively. The two words then
 * hold checksums, which tell whether it was written to, and where. */
#pragma once

#include <string.h>

#include "guard_block.h"

/* A canary's bytes end no string, and make no pointer. */
enum { MT_CANARY = 0xa7, MT_CANARY_BYTES = 8 };
#define MT_CANARY_WORD (0x0101010101010101ULL * MT_CANARY)

/* Returns the first byte from `start` up to `end` that is not a canary's, or 0. */
static inline uintptr_t mt_first_damage(uintptr_t start, uintptr_t end) {
    while (start < end) {
        if (start % 8 == 0 && end - start >= 8 && *(const uint64_t *)start == MT_CANARY_WORD)
            start += 8;
        else if (*(const uint8_t *)start == MT_CANARY)
            start++;
        else
            return start;
    }
    return 0;
}

MT_INLINE uint64_t *mt_front_word(struct mt_guarded_block block) {
    return (uint64_t *)block.start - 1;
}

MT_INLINE uint64_t *mt_back_word(struct mt_guarded_block block) {
    return (uint64_t *)mt_round_up(block.start + block.size, MT_GRANULE);
}

/* From the block's end through the back word there are 8 to 23 bytes. Three words that may overlap cover them: the one
 * at the end, this one, and the back word. */
MT_INLINE void *mt_middle_canary(struct mt_guarded_block block) {
    return mt_back_word(block) - (-block.size % MT_GRANULE > MT_CANARY_BYTES);
}

MT_INLINE void mt_set_canaries(struct mt_guarded_block block) {
    const uint64_t canary = MT_CANARY_WORD;
    memcpy((void *)(block.start + block.size), &canary, sizeof canary);
    memcpy(mt_middle_canary(block), &canary, sizeof canary);
    *mt_front_word(block) = *mt_back_word(block) = canary;
}

/* Returns the address of a byte that has changed in a live block's canaries, or 0. */
MT_INLINE uintptr_t mt_find_damage(struct mt_guarded_block block) {
    uint64_t first, middle;
    memcpy(&first, (const void *)(block.start + block.size), sizeof first);
    memcpy(&middle, mt_middle_canary(block), sizeof middle);
    if (mt_unlikely(first != MT_CANARY_WORD || middle != MT_CANARY_WORD || *mt_back_word(block) != MT_CANARY_WORD))
        return mt_first_damage(block.start + block.size, (uintptr_t)(mt_back_word(block) + 1));
    bool is_whole = *mt_front_word(block) == MT_CANARY_WORD;
    return mt_likely(is_whole) ? 0 : mt_first_damage((uintptr_t)mt_front_word(block), block.start);
}

/* Returns how many words of a freed block are summed. A program may have protected a whole page inside its block. */
MT_INLINE size_t mt_summed_words(struct mt_guarded_block block) {
    size_t bytes = mt_round_up(block.size, MT_GRANULE);
    return (mt_likely(bytes < mt_page_size()) ? bytes : -block.start % mt_page_size()) / sizeof(uint64_t);
}

struct mt_checksums {
    /* The sum of the words, and the sum of that sum's values along the way. */
    uint64_t plain, weighted;
};

MT_INLINE struct mt_checksums mt_sum_block(struct mt_guarded_block block) {
    /* The sum of a block with one pointer must not be that pointer. */
    struct mt_checksums sums = {MT_CANARY_WORD, 0};
    for (const uint64_t *word = (const uint64_t *)block.start, *end = word + mt_summed_words(block); word < end;
         word += 2) {
        sums.weighted += 2 * (sums.plain + word[0]) + word[1];
        sums.plain += word[0] + word[1];
    }
    return sums;
}

MT_INLINE void mt_set_checksums(struct mt_guarded_block block) {
    struct mt_checksums sums = mt_sum_block(block);
    *mt_front_word(block) = sums.plain;
    *mt_back_word(block) = sums.weighted;
}

/* Returns an address that was written to in or beside a freed block, or 0. A change to the nth word from the end
 * changes the weighted sum n times as much as the plain one. If several words have changed, the start stands for them.
 */
MT_INLINE uintptr_t mt_find_late_write(struct mt_guarded_block block) {
    struct mt_checksums sums = mt_sum_block(block);
    uint64_t change = sums.plain - *mt_front_word(block), weighted = sums.weighted - *mt_back_word(block);
    if (mt_likely(!change && !weighted))
        return 0;
    for (size_t words = mt_summed_words(block), n = 1; change && n <= words; n++)
        if (n * change == weighted)
            return block.start + 8 * (words - n) + (unsigned)__builtin_ctzll(change) / 8;
    return block.start;
}
