#include "sys_wipe.h"

#include <sys/mman.h>

/* Each call of mt_wipe_on_fork in the library needs an entry. */
enum { MAX_REFUSED = 16 };

static struct mt_range refused[MAX_REFUSED];
static size_t refused_count;

void mt_wipe_on_fork(void *start, size_t bytes) {
    if (mt_syscall(SYS_madvise, start, bytes, MADV_WIPEONFORK) != 0 && refused_count < MAX_REFUSED)
        refused[refused_count++] = (struct mt_range){(uintptr_t)start, (uintptr_t)start + bytes};
}

bool mt_kernel_wipes(void) {
    return !refused_count;
}

void mt_wipe_by_hand(void) {
    if (mt_kernel_wipes())
        return;
    uint64_t mask = mt_block_signals();
    for (size_t i = 0; i < refused_count; i++)
        mt_map_over((void *)refused[i].start, refused[i].end - refused[i].start);
    mt_set_signal_mask(mask);
}
