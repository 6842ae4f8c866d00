/* Makes and reads the release words of wire/frees.h. */
#pragma once

#include "base.h"

/* Returns a word that has no stack and no size yet. */
MT_INLINE uint64_t mt_release_word(enum mt_releaser releaser, enum mt_family family) {
    return releaser << MT_FUNCTION_SHIFT | family << MT_RELEASE_FAMILY_SHIFT;
}

/* Returns the part of a word that gives a size. */
MT_INLINE uint64_t mt_sized(size_t size) {
    return MT_RELEASE_IS_SIZED | size << MT_RELEASE_SIZE_SHIFT;
}

MT_INLINE enum mt_family mt_family_in(uint64_t word) {
    return (word >> MT_RELEASE_FAMILY_SHIFT) % (1 << MT_FAMILY_BITS);
}

/* Returns the family that a cell has for a function's blocks. That is never MT_FAMILY_ANY, which marks a tombstone. */
MT_INLINE enum mt_family mt_family_of(enum mt_function function) {
    if (function == MT_FUNCTION_MI_NEW || function == MT_FUNCTION_TC_NEW)
        return MT_FAMILY_NEW;
    bool is_operator = function >= MT_FUNCTION_NEW && function < MT_FUNCTION_MALLOCX;
    return is_operator ? MT_FAMILY_NEW + (function - MT_FUNCTION_NEW) % 2 : MT_FAMILY_MALLOC;
}
