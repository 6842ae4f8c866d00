/* Reads structures of the program's whose addresses are only guessed. What cannot be read counts as zero, so a chain of
 * reads needs just one test, at its end. */
#pragma once

#include "sys.h"

/* Remembers a page that could be read, which saves system calls. It starts zeroed, and must not be kept for long. */
struct mt_peeker {
    /* The address is inverted, because it may lie in a block, and would hide a leak if the scan came across it. */
    uintptr_t inverted_page;
};

/* Returns the word that lies `index` words past an address. The result is 0 if the address is 0 or not aligned. */
uintptr_t mt_peek(struct mt_peeker *peeker, uintptr_t address, long index);
/* Does the same for an array of int. */
int mt_peek_int(struct mt_peeker *peeker, uintptr_t address, long index);
/* Returns the length of a C string, up to max, or 0 if it cannot be read that far. */
size_t mt_peek_length(struct mt_peeker *peeker, uintptr_t text, size_t max);
/* Tells whether there is a C string at an address, and it is the wanted one, which must not be empty. */
bool mt_peek_equals(struct mt_peeker *peeker, uintptr_t text, const char *wanted);
