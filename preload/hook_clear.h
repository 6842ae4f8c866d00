/* Clears new blocks in exact mode: a stale pointer in recycled memory would hide a leak. */
#pragma once

#include <string.h>

#include "libc_next.h"
#include "wire_state.h"

#pragma GCC visibility push(hidden)

/* The low bits of the size that glibc keeps just before a block. */
enum { MT_CHUNK_FLAGS = 15, MT_CHUNK_IS_MAPPED = 2 };

/* Clears [from, to) but writes to no page that is still fresh, so as not to make it resident. */
void mt_clear_range(char *from, char *to);

/* Clears a block from an offset on, with the spare bytes that a later realloc may take in. */
MT_INLINE void mt_clear_block(char *block, size_t offset, size_t size) {
    size_t usable = size;
    if (mt_likely(mt_next.is_libc)) {
        size_t chunk = ((size_t *)block)[-1];
        if (mt_unlikely(chunk & MT_CHUNK_IS_MAPPED))
            return;
        usable = (chunk & ~(size_t)MT_CHUNK_FLAGS) - sizeof chunk;
    }
    if (mt_unlikely(offset >= usable))
        return;
    if (mt_likely(usable - offset <= 2 * MT_PAGE))
        memset(block + offset, mt_state.fill, usable - offset);
    else
        mt_clear_range(block + offset, block + usable);
}

#pragma GCC visibility pop
