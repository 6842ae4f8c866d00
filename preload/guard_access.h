/* Tells which kind of guarded block an address may belong to. guard_access.c judges and reports accesses by that. */
#pragma once

#include "guard_chunks.h"
#include "guard_pages.h"
#include "guard_shadow.h"
#include "guard_slabs.h"

MT_INLINE const struct mt_block_kind *mt_kind_at(uintptr_t address) {
    return mt_leaf_of(address) == MT_SLAB_LEAF ? &mt_slab_blocks
           : mt_is_paged(address)              ? &mt_paged_blocks
                                               : &mt_chunk_blocks;
}
