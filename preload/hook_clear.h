/* An exact run clears each new block, because a stale pointer in a recycled one would hide a leak. */
#pragma once

#include "libc_next.h"
#include "wire_state.h"

/* GCC inlines a memset whose size has a known bound, but libc's is faster for small blocks. Another name prevents
 * that. */
void *libc_memset(void *, int, size_t) __asm__("memset");

/* Like mt_clear_between, for a block that is given as mt_disguise returns it. It leaves fresh pages untouched. */
void *mt_clear_used_pages(void *disguised, size_t offset, size_t end, unsigned char fill);

/* Clears a block from an offset to an end, and returns the block. It takes that from memset's result, so that the
 * compiler need not keep the address on the stack across the call, where it would stay and hide a leak. */
MT_INLINE void *mt_clear_between(char *block, size_t offset, size_t end, unsigned char fill) {
    if (offset && mt_unlikely(offset >= end))
        return block;
    if (mt_likely(end - offset <= 2 * mt_page_size()))
        return (char *)libc_memset(block + offset, fill, end - offset) - offset;
    return mt_clear_used_pages(mt_disguise(block), offset, end, fill);
}

/* A small block is cleared in units and lines that may overlap. Unlike memset, that hardly branches on its size. */
enum { MT_CLEAR_UNIT = 16, MT_CLEAR_LINE = 64, MT_CLEAR_LINES = 5 };

/* Returns where the piece of an index begins. Those that would pass the end all begin at `last`. */
MT_INLINE size_t mt_piece_offset(size_t index, size_t piece, size_t last) {
    size_t offset = index * piece;
    /* The compiler would make a branch of a comparison with a constant. */
    __asm__("" : "+r"(offset));
    return offset < last ? offset : last;
}

/* Zeroes from one to `count` pieces' worth of bytes. */
MT_INLINE void mt_zero_pieces(char *block, size_t bytes, size_t piece, size_t count) {
    __builtin_memset(block, 0, piece);
#pragma GCC unroll 4
    for (size_t i = 1; i < count - 1; i++)
        __builtin_memset(block + mt_piece_offset(i, piece, bytes - piece), 0, piece);
    __builtin_memset(block + bytes - piece, 0, piece);
}

/* Clears a block from an offset on. That includes its spare bytes, which a later realloc may bring into use. */
MT_INLINE void *mt_clear_block(char *block, size_t offset, size_t size, bool is_plain) {
    size_t end = is_plain || mt_next.is_libc ? mt_recycled_bytes(block) : size;
    unsigned char fill = is_plain ? 0 : mt_state.fill;
    if (offset || mt_unlikely(fill) || end - MT_CLEAR_UNIT > MT_CLEAR_LINES * MT_CLEAR_LINE - MT_CLEAR_UNIT)
        return mt_clear_between(block, offset, end, fill);
    if (end <= MT_CLEAR_LINE)
        mt_zero_pieces(block, end, MT_CLEAR_UNIT, MT_CLEAR_LINE / MT_CLEAR_UNIT);
    else
        mt_zero_pieces(block, end, MT_CLEAR_LINE, MT_CLEAR_LINES);
    return block;
}

/* Call this just before libc's allocator frees a block. It hands that out again soon, and the stores that clear it
 * would then wait for its cache lines one by one. */
MT_INLINE void mt_prefetch_for_clearing(const char *block) {
    size_t quarter = mt_recycled_bytes(block) / 4;
    __builtin_prefetch(block + quarter);
    __builtin_prefetch(block + 2 * quarter);
    __builtin_prefetch(block + 3 * quarter);
    __builtin_prefetch(block + 4 * quarter);
}
