#include "sys_masks.h"

#include "sys.h"

bool mt_translates_masks;

static uint64_t bit_if(bool condition, int number) {
    return condition ? mt_signal_bit(number) : 0;
}

static uint64_t without_both(uint64_t mask) {
    return mask & ~mt_signal_bit(SIGSEGV) & ~mt_signal_bit(SIGSTKFLT);
}

uint64_t mt_kernel_mask(uint64_t programs) {
    if (!mt_translates_masks)
        return programs;
    return without_both(programs) | bit_if(programs & mt_signal_bit(SIGSEGV), SIGSTKFLT);
}

/* Programs block SIGSTKFLT only along with all other signals, which the last two real-time ones show. */
uint64_t mt_program_mask(uint64_t kernels) {
    if (!mt_translates_masks)
        return kernels;
    return without_both(kernels) | bit_if(without_both(kernels) != kernels, SIGSEGV) |
           bit_if(kernels >> 62 == 3, SIGSTKFLT);
}

uint64_t mt_reveal_mask(void) {
    uint64_t mask = mt_block_signals();
    mt_set_signal_mask(mt_program_mask(mask));
    return mask;
}
