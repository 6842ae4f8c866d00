/* The mappings that the library makes for itself. They are listed so that mlockall can leave them out: the program's
 * limit on locked memory has no room for them. */
#pragma once

#include "sys.h"

/* Makes a private mapping that is listed, and is neither locked nor faulted in. It is anonymous if file is -1. Returns
 * NULL if that fails. */
void *mt_map_own(size_t bytes, int protection, int file, uint64_t offset);
/* Lists a mapping that was made in another way. */
void mt_list_own(const void *start, size_t bytes);
/* Takes a range off the list. Call it before the range is unmapped. */
void mt_unlist_own(const void *start, size_t bytes);
/* Returns the lowest listed range that ends above an address, or {UINTPTR_MAX, UINTPTR_MAX}. */
struct mt_range mt_next_own(uintptr_t address);

/* Set while the kernel may lock every new mapping, as it does after mlockall(MCL_FUTURE). */
MT_EXTERN bool mt_locks_new_mappings;
