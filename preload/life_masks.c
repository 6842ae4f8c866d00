#include "life_masks.h"

#include "sys.h"

/* A mask with the last two real-time signals is taken for one that began as sigfillset's. */
static const uint64_t of_full_mask = 3ULL << 62;
static uint64_t deliverable;

static uint64_t bit_if(bool condition, int number) {
    return condition ? mt_signal_bit(number) : 0;
}

static bool is_full(uint64_t mask) {
    return (mask & of_full_mask) == of_full_mask;
}

uint64_t mt_kernel_mask(uint64_t programs) {
    uint64_t mask = programs & ~(deliverable & bit_if(is_full(programs), SIGTRAP));
    if (!(deliverable & mt_signal_bit(SIGSEGV)))
        return mask;
    mask &= ~mt_signal_bit(SIGSEGV) & ~mt_signal_bit(SIGSTKFLT);
    return mask | bit_if(programs & mt_signal_bit(SIGSEGV), SIGSTKFLT);
}

/* A program that spares some signals in a full mask spares those of crashes, so SIGILL tells about SIGTRAP. */
uint64_t mt_program_mask(uint64_t kernels) {
    uint64_t mask = kernels | (deliverable & bit_if(is_full(kernels) && kernels & mt_signal_bit(SIGILL), SIGTRAP));
    if (!(deliverable & mt_signal_bit(SIGSEGV)))
        return mask;
    mask &= ~mt_signal_bit(SIGSTKFLT);
    return mask | bit_if(kernels & mt_signal_bit(SIGSTKFLT), SIGSEGV) | bit_if(is_full(kernels), SIGSTKFLT);
}

void mt_keep_deliverable(int number) {
    deliverable |= mt_signal_bit(number);
}

uint64_t mt_reveal_mask(void) {
    uint64_t mask = mt_block_signals();
    mt_set_signal_mask(mt_program_mask(mask));
    return mask;
}
