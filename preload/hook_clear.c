/* A write would make a fresh page resident, so a large block is read before it is cleared. Where even that would take
 * long, the kernel is asked which pages exist. A page that does may be pinned for a device, so it is never dropped.
 *
 * The block's address stays disguised in every variable that outlives a call. Otherwise it could be left on the stack,
 * and hide a leak. */
#include "hook_clear.h"

#include <string.h>
#include <sys/mman.h>

#include "sys_sandbox.h"

enum {
    /* To ask the kernel, or to have it drop pages, costs about as much as to read this many that are mapped. */
    MIN_ASKED_PAGES = 16,
    /* Below this many, it pays only by saving page faults, and a buffer that comes back has none. */
    ALWAYS_ASKED_PAGES = 128,
    RECENT_PLACES = 64,
    /* The answer takes a byte of the stack for each. */
    MAX_ASKED_PAGES = 512,
};

struct block {
    void *disguised;
    unsigned char fill;
};

MT_INLINE char *address_of(struct block block, size_t offset) {
    return (char *)mt_disguise(block.disguised) + offset;
}

/* Returns the offset of the first page boundary after an offset. */
MT_INLINE size_t next_page(struct block block, size_t offset) {
    return offset + 1 + ((uintptr_t)block.disguised - offset) % mt_page_size();
}

/* Clears a part of one page. Returns whether it needed that. */
MT_INLINE bool clear_if_used(struct block block, size_t from, size_t to) {
    const char *start = address_of(block, from);
    bool is_used = start[0] != 0 || memcmp(start, start + 1, to - from - 1) != 0;
    if (is_used)
        libc_memset(address_of(block, from), block.fill, to - from);
    return is_used;
}

/* Clears whole pages that are not resident. One that is swapped out may have stale pointers, so they are dropped. That
 * zeroes only private anonymous memory, and MADV_FREE fails on any other. */
static void clear_absent(struct block block, size_t from, size_t to) {
    if (to - from >= MIN_ASKED_PAGES * mt_page_size() &&
        mt_syscall(SYS_madvise, address_of(block, from), mt_page_size(), MADV_FREE) == 0 &&
        mt_syscall(SYS_madvise, address_of(block, from), to - from, MADV_DONTNEED) == 0)
        return;
    for (; from < to; from += mt_page_size())
        clear_if_used(block, from, from + mt_page_size());
}

/* Returns the index of the first resident page in mincore's answer from an index on, or else the count. */
MT_INLINE size_t find_resident(const unsigned char *states, size_t index, size_t count) {
    static const unsigned char absent[32];
    while (index + sizeof absent <= count && !(states[index] & 1) && memcmp(states + index, absent, sizeof absent) == 0)
        index += sizeof absent;
    while (index < count && !(states[index] & 1))
        index++;
    return index;
}

/* Clears the whole pages from a page boundary on. Returns how far it got. */
static __attribute__((noinline)) size_t clear_by_residence(struct block block, size_t from, size_t end) {
    size_t asked = from;
    while (end - asked >= mt_page_size()) {
        unsigned char states[MAX_ASKED_PAGES];
        size_t count = (end - asked) / mt_page_size();
        count = count < MAX_ASKED_PAGES ? count : MAX_ASKED_PAGES;
        if (mt_syscall(SYS_mincore, address_of(block, asked), count * mt_page_size(), states) != 0)
            break;
        for (size_t i = find_resident(states, 0, count); i < count; i = find_resident(states, i + 1, count)) {
            size_t page = asked + i * mt_page_size();
            if (from < page)
                clear_absent(block, from, page);
            from = page + mt_page_size();
            clear_if_used(block, page, from);
        }
        asked += count * mt_page_size();
    }
    clear_absent(block, from, asked);
    return asked;
}

/* Tells whether to ask the kernel about the rest of a block. */
static bool is_worth_asking(struct block block, size_t bytes) {
    static uint32_t recent[RECENT_PLACES];
    if (bytes >= ALWAYS_ASKED_PAGES * mt_page_size())
        return true;
    uint32_t place = (uint32_t)((uintptr_t)block.disguised / (MIN_ASKED_PAGES * mt_page_size()));
    /* The arenas of threads are aligned alike, so the high bits must count. */
    uint32_t *entry = &recent[place * 0x9e3779b9U / (UINT32_MAX / RECENT_PLACES + 1)];
    if (bytes < MIN_ASKED_PAGES * mt_page_size() || mt_load(entry) == place)
        return false;
    mt_store(entry, place);
    return true;
}

void *mt_clear_used_pages(void *disguised, size_t offset, size_t end, unsigned char fill) {
    struct block block = {disguised, fill};
    /* A program that fills its buffers gets no system call. */
    for (bool has_met_zeros = false; offset < end;) {
        size_t from = offset;
        offset = next_page(block, from) < end ? next_page(block, from) : end;
        if (clear_if_used(block, from, offset) || has_met_zeros)
            continue;
        has_met_zeros = true;
        if (is_worth_asking(block, end - offset) && mt_is_unfiltered())
            offset = clear_by_residence(block, offset, end);
    }
    return mt_disguise(disguised);
}
