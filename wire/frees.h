/* What the library says about a call that releases a block, so that the collector can judge it.
 *
 * MT_EVENT_BAD_FREE tells what a record cannot of an address that is being released. Its value is the address, and
 * its words are its young cell, a release word and a return address.
 * - If the cell has a block, the call does not match it. The word is the call's.
 * - Otherwise the cell is a tombstone, and the record of the release follows. The word and the return address are those
 *   of the call that left the tombstone, or 0.
 * - If the cell is 0, no block is live at the address, which is too large for a record or is in the guarded heap of a
 *   sampled run. The word is the call's, and the whole address stands in place of the return address. */
#pragma once

#include "records.h"

/* A block must be released by the family of functions that allocated it. An allocator's own functions, such as mallocx
 * and mi_free, go with any family. */
enum mt_family { MT_FAMILY_ANY, MT_FAMILY_MALLOC, MT_FAMILY_NEW, MT_FAMILY_NEW_ARRAY };

/* The function that releases a block. */
enum mt_releaser {
    MT_RELEASER_NONE,
    MT_RELEASER_FREE,
    MT_RELEASER_REALLOC,
    MT_RELEASER_REALLOCARRAY,
    MT_RELEASER_FREE_SIZED,
    MT_RELEASER_FREE_ALIGNED_SIZED,
    MT_RELEASER_DELETE,
    MT_RELEASER_DELETE_ARRAY,
    MT_RELEASER_DELETE_SIZED,
    MT_RELEASER_DELETE_ARRAY_SIZED,
    MT_RELEASER_DELETE_NOTHROW,
    MT_RELEASER_DELETE_ARRAY_NOTHROW,
    MT_RELEASER_DELETE_ALIGNED,
    MT_RELEASER_DELETE_ARRAY_ALIGNED,
    MT_RELEASER_DELETE_SIZED_ALIGNED,
    MT_RELEASER_DELETE_ARRAY_SIZED_ALIGNED,
    MT_RELEASER_DELETE_ALIGNED_NOTHROW,
    MT_RELEASER_DELETE_ARRAY_ALIGNED_NOTHROW,
    MT_RELEASERS,
};

/* A release word begins as a size word does, with the number of a stack and then the releaser. Next come a flag that is
 * set if the call gives the block's size, one for an address on the thread's stack, the call's family, and the size. */
enum {
    MT_RELEASE_IS_SIZED = 1 << (MT_FUNCTION_SHIFT + MT_FUNCTION_BITS),
    MT_RELEASE_IS_ON_STACK = 2 * MT_RELEASE_IS_SIZED,
    MT_RELEASE_FAMILY_SHIFT = MT_FUNCTION_SHIFT + MT_FUNCTION_BITS + 2,
    MT_RELEASE_SIZE_SHIFT = MT_RELEASE_FAMILY_SHIFT + MT_FAMILY_BITS,
};
