#include "sys_memory.h"

#include <sys/mman.h>

/* Mappings beyond this many count as the program's. */
enum { MAX_LISTED = 4096, COUNT_BITS = 20 };

/* An entry is a first page and a count of pages in one word, so it cannot tear. 0 is a free entry. */
static MT_LARGE uint64_t listed[MAX_LISTED];
static uint32_t listed_end;

bool mt_locks_new_mappings;

static uint64_t pack(struct mt_range range) {
    uint64_t pages = range.end > range.start ? (range.end - range.start) / mt_page_size() : 0;
    return pages && !(pages >> COUNT_BITS) ? range.start / mt_page_size() << COUNT_BITS | pages : 0;
}

static struct mt_range unpack(uint64_t entry) {
    uintptr_t start = (entry >> COUNT_BITS) * mt_page_size();
    return (struct mt_range){start, start + entry % (1 << COUNT_BITS) * mt_page_size()};
}

static struct mt_range pages_of(const void *start, size_t bytes) {
    return (struct mt_range){(uintptr_t)start, mt_round_up((uintptr_t)start + bytes, mt_page_size())};
}

void mt_list_own(const void *start, size_t bytes) {
    for (uint32_t i = 0; i < MAX_LISTED; i++) {
        uint64_t none = 0;
        if ((i < mt_load(&listed_end) && mt_load(&listed[i])) ||
            !mt_cas(&listed[i], &none, pack(pages_of(start, bytes))))
            continue;
        for (uint32_t end = mt_load(&listed_end); end <= i && !mt_cas(&listed_end, &end, i + 1);)
            continue;
        return;
    }
}

/* The library unmaps a whole mapping or one end of it, and never its middle. */
void mt_unlist_own(const void *start, size_t bytes) {
    struct mt_range gone = pages_of(start, bytes);
    for (uint32_t i = 0, end = mt_load(&listed_end); i < end; i++) {
        struct mt_range range = unpack(mt_load(&listed[i]));
        if (mt_within(gone, range.start))
            mt_store(&listed[i], pack((struct mt_range){gone.end, range.end}));
        else if (mt_within(range, gone.start))
            mt_store(&listed[i], pack((struct mt_range){range.start, gone.start}));
    }
}

struct mt_range mt_next_own(uintptr_t address) {
    struct mt_range next = {UINTPTR_MAX, UINTPTR_MAX};
    for (uint32_t i = 0, end = mt_load(&listed_end); i < end; i++) {
        struct mt_range range = unpack(mt_load(&listed[i]));
        if (range.end > address && range.start < next.start)
            next = range;
    }
    return next;
}

/* The kernel would charge a new mapping to the limit in full. A mapping that grows keeps its own state, so we map one
 * page, unlock it, and let it grow. */
static long map_unlocked(size_t bytes, int protection, int flags, int file, uint64_t offset) {
    long page = mt_syscall(SYS_mmap, 0, mt_page_size(), protection, flags, file, offset);
    if (mt_failed(page))
        return page;
    mt_syscall(SYS_munlock, page, mt_page_size());
    long start = mt_syscall(SYS_mremap, page, mt_page_size(), bytes, MREMAP_MAYMOVE);
    if (mt_failed(start))
        mt_syscall(SYS_munmap, page, mt_page_size());
    return start;
}

void *mt_map_own(size_t bytes, int protection, int file, uint64_t offset) {
    int flags = MAP_PRIVATE | (file < 0 ? MAP_ANONYMOUS : 0);
    long start = mt_load(&mt_locks_new_mappings) ? map_unlocked(bytes, protection, flags, file, offset)
                                                 : mt_syscall(SYS_mmap, 0, bytes, protection, flags, file, offset);
    /* The program may have called mlockall by a raw system call. */
    if (start == -EAGAIN)
        start = map_unlocked(bytes, protection, flags, file, offset);
    if (mt_failed(start))
        return NULL;
    mt_list_own((void *)start, bytes);
    return (void *)start;
}
