/* Keeps SIGSEGV deliverable, whatever the program blocks. The kernel kills a thread that faults with it blocked.
 *
 * So in place of SIGSEGV, the kernel's mask has SIGSTKFLT, which Linux never sends. Since the difference is in the mask
 * itself, it follows the program through a handler's return, siglongjmp, swapcontext and pthread_create, with no hook
 * on those. */
#pragma once

#include <signal.h>
#include <string.h>

#include "base.h"

static inline uint64_t mt_signal_bit(int number) {
    return 1ULL << (number - 1);
}

/* Set once SIGSEGV is shared. Start-up then translates the mask that the process has inherited. */
MT_EXTERN bool mt_translates_masks;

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
