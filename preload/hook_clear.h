/* An exact run clears each new block, because a stale pointer in a recycled one would hide a leak. */
#pragma once

#include "libc_next.h"
#include "wire_state.h"

/* GCC inlines a memset whose size has a known bound, but libc's is faster for small blocks. Another name prevents
 * that. */
void *libc_memset(void *, int, size_t) __asm__("memset");

/* Clears [from, to), but skips each page that is all zeros, because a write would make a fresh page resident. */
void mt_clear_used_pages(char *from, char *to, unsigned char fill);

/* Clears a block from an offset to an end, and returns the block. It takes that from memset's result, so that the
 * compiler need not keep the address on the stack across the call, where it would stay and hide a leak. */
MT_INLINE void *mt_clear_between(char *block, size_t offset, size_t end, unsigned char fill) {
    if (offset && mt_unlikely(offset >= end))
        return block;
    if (mt_likely(end - offset <= 2 * mt_page_size()))
        return (char *)libc_memset(block + offset, fill, end - offset) - offset;
    mt_clear_used_pages(block + offset, block + end, fill);
    return block;
}

/* Clears a block from an offset on. That includes its spare bytes, which a later realloc may bring into use. */
MT_INLINE void *mt_clear_block(char *block, size_t offset, size_t size) {
    return mt_clear_between(block, offset, mt_likely(mt_next.is_libc) ? mt_recycled_bytes(block) : size, mt_state.fill);
}
