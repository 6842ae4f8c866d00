/* Keeps the signals that report a bad access deliverable, whatever the program blocks. The kernel kills a thread that
 * faults while it has SIGSEGV blocked.
 *
 * So the kernel's mask is not quite the program's. In place of SIGSEGV it has SIGSTKFLT, which Linux never sends.
 * Since the difference is in the mask itself, it follows the program through a handler's return, siglongjmp,
 * swapcontext and pthread_create with no hook on those. SIGTRAP has no stand-in. It is only left out of masks that
 * block everything. */
#pragma once

#include <signal.h>
#include <string.h>

#include "life_signal.h"

/* From now on, the kernel's mask differs from the program's for this signal, if it is one of those two. Only
 * start-up calls this, and it then translates the mask that the process has inherited. */
void mt_keep_deliverable(int number);
uint64_t mt_kernel_mask(uint64_t programs);
uint64_t mt_program_mask(uint64_t kernels);
/* Gives the calling thread the mask that the program believes it has, and returns the one to restore. */
uint64_t mt_reveal_mask(void);

/* The kernel uses only the first word of a sigset_t. */
static inline uint64_t mt_mask_in(const sigset_t *set) {
    uint64_t mask;
    memcpy(&mask, set, sizeof mask);
    return mask;
}

static inline void mt_put_mask(sigset_t *set, uint64_t mask) {
    memcpy(set, &mask, sizeof mask);
}
