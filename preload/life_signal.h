/* Lets Ctrl-C and SIGTERM end a process that waits for a long scan at its exit, with all signals blocked. */
#pragma once

#include "sys_masks.h"

/* Call this again and again during the wait, with the signal mask that the program had. */
void mt_heed_interrupts(uint64_t waited_ms, uint64_t program_mask);
/* Ends the process as the signal does by default. */
_Noreturn void mt_die_of(int number);
