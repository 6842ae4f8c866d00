/* The traps by which the library tells the debugger of a rerun what it cannot see; see mt_rerun in wire/region.h. Each
 * block is passed as mt_disguise returns it, so that these functions leave no pointer to it behind. */
#pragma once

#include "wire_state.h"

/* The empty function on which the debugger has its breakpoint. Calls go through this pointer, so that the compiler can
 * neither drop them nor change their arguments. */
MT_EXTERN void (*const volatile mt_trap)(uint64_t kind, uintptr_t disguised, uint64_t detail);

/* Calls it if the collector watches the block. */
void mt_trap_if_watched(enum mt_trap kind, const void *disguised);
/* Calls it if the collector watches an address in the range. */
void mt_trap_unmapping(uintptr_t start, size_t bytes);
/* Calls it in any rerun, so that the debugger lets go of the threads before the scan stops them. */
void mt_trap_ending(void);
