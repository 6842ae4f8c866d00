#include "unwind_pages.h"

#include "sys.h"

enum { GROUP_PAGES = 16, GROUPS = 512 };

/* An entry has the number of a group of pages, and below it a bit for each of them that is known to be readable. It is
 * one word, so it cannot tear. Threads that race only lose each other's bits. */
static MT_LARGE uint64_t groups[GROUPS];

static bool is_readable(uintptr_t page) {
    uint64_t group = page / GROUP_PAGES, bit = 1U << page % GROUP_PAGES, entry = mt_load(&groups[group % GROUPS]);
    if (entry >> GROUP_PAGES != group)
        entry = group << GROUP_PAGES;
    if (entry & bit)
        return true;
    if (!mt_readable(page * mt_page_size()))
        return false;
    mt_store(&groups[group % GROUPS], entry | bit);
    return true;
}

bool mt_module_has(struct mt_range module, uintptr_t start, size_t bytes) {
    if (!mt_within(module, start) || bytes > module.end - start)
        return false;
    for (uintptr_t page = start / mt_page_size(); page * mt_page_size() < start + bytes; page++)
        if (!is_readable(page))
            return false;
    return true;
}

void mt_forget_pages(void) {
    for (size_t i = 0; i < GROUPS; i++)
        mt_store(&groups[i], 0);
}
