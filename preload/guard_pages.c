/* A block has a slot of whole pages:
 *
 *   | guard page | canary ... | the block | canary, up to its alignment | guard page |
 *
 * Slots are taken in turn around the area, so an address is reused as late as possible. A freed slot keeps its contents
 * for a while, so that a program which reads it goes on as it would natively. Then it is discarded, and can be taken.
 *
 * mprotect is used, and not MADV_GUARD_INSTALL, because that would discard the contents at once. */
#include "guard_pages.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "guard_canary.h"
#include "sys_memory.h"
#include "sys_sandbox.h"

enum {
    /* The collector remembers the frees of as many blocks as fit. */
    AREA_PAGES = 3 * 16384,
    /* Under a limit on address space, the area takes at most this part of it. */
    LIMIT_DIVISOR = 64,
    /* No block takes more than this part of the area. */
    SIZE_DIVISOR = 8,
    /* How many freed slots keep their contents, if they have at most so many pages of data. */
    KEPT_SLOTS = 128,
    MAX_KEPT_PAGES = 4,
    KEPT_LARGE_SLOTS = 2,
};

enum state { DISCARDED, LIVE, CONDEMNED, FREED };

/* Every page of a slot describes the slot's block, until the page is taken again. */
struct page {
    /* The block's offset in the area, or 0 if the page was never in a slot. */
    uint32_t offset;
    uint32_t size;
    /* An enum state. It counts only in the page in which the block starts. */
    uint8_t state;
    /* Set once the page was opened after a fault. The program may go on using it, so it is never taken again. */
    bool is_open;
};

uint32_t mt_paged_count;
static struct page *pages;
/* No slot has ever reached past used_pages. */
static size_t page_count, used_pages, cursor;
/* The generation of the process in which a thread is taking a slot, or 0. Nobody waits for it. */
static uint32_t taker;
/* The offsets of the freed blocks that keep their contents: a queue of small ones, and then one of large ones. */
static uint32_t kept[KEPT_SLOTS + KEPT_LARGE_SLOTS], kept_small_count, kept_large_count;
/* Counts the threads that are checking all slots. A block that is freed meanwhile stays accessible for good, so this
 * count is apart from that of guard_chunks.c, whose check takes as long as the heap is large. */
static uint32_t checkers;

static struct page *page_of(uintptr_t address) {
    return &pages[(address - mt_state.guards.pages.start) / mt_page_size()];
}

static struct mt_guarded_block block_of(const struct page *page) {
    return (struct mt_guarded_block){page->offset ? mt_state.guards.pages.start + page->offset : 0, page->size, false};
}

static struct mt_range data_of(struct mt_guarded_block block) {
    return (struct mt_range){mt_page_start(block.start),
                             mt_round_up(block.start + block.size + !block.size, mt_page_size())};
}

static enum state state_of(const struct page *page) {
    const struct page *first = &pages[page->offset / mt_page_size()];
    return page->offset && first->offset == page->offset ? mt_load(&first->state) : DISCARDED;
}

static bool protect(struct mt_range range, int protection) {
    return mt_syscall(SYS_mprotect, range.start, range.end - range.start, protection) == 0;
}

/* A seccomp filter may punish these calls, and locked memory has a limit of its own. */
static bool may_change_pages(void) {
    return !mt_load(&mt_has_own_filter) && !mt_load(&mt_locks_new_mappings);
}

void mt_prepare_guard_pages(struct mt_thread_writer *writer) {
    struct rlimit limit = {0, 0};
    mt_syscall(SYS_prlimit64, 0, RLIMIT_AS, 0, &limit);
    size_t allowed = limit.rlim_cur / LIMIT_DIVISOR / mt_page_size(),
           count = allowed < AREA_PAGES ? allowed : AREA_PAGES;
    pages = mt_map_for_guards(writer, count * sizeof *pages, PROT_READ | PROT_WRITE);
    uintptr_t area = pages ? (uintptr_t)mt_map_for_guards(writer, count * mt_page_size(), PROT_NONE) : 0;
    page_count = area ? count : 0;
    mt_state.guards.pages = (struct mt_range){area, area + page_count * mt_page_size()};
}

/* ---- Taking a slot ---- */

/* Returns the index of the first of `count` pages in a row that can be taken, or SIZE_MAX. */
static size_t find_slot(size_t count) {
    for (size_t run = 0, visited = 0; visited < page_count + count; visited++) {
        if (cursor == page_count)
            cursor = run = 0;
        const struct page *page = &pages[cursor++];
        run = page->is_open || state_of(page) != DISCARDED ? 0 : run + 1;
        if (run == count)
            return cursor - count;
    }
    return SIZE_MAX;
}

static void *take_slot(size_t size, size_t alignment) {
    size_t room = mt_round_up(size + !size, alignment), count = 2 + mt_round_up(room, mt_page_size()) / mt_page_size();
    size_t first = find_slot(count);
    if (first == SIZE_MAX)
        return NULL;
    struct page described = {.offset = (uint32_t)((first + count - 1) * mt_page_size() - room), .size = (uint32_t)size};
    struct mt_guarded_block block = block_of(&described);
    struct mt_range data = data_of(block);
    if (!protect(data, PROT_READ | PROT_WRITE))
        return NULL;
    memset((void *)data.start, MT_CANARY, block.start - data.start);
    memset((void *)(block.start + size), MT_CANARY, data.end - block.start - size);
    for (size_t i = first; i < first + count; i++)
        pages[i] = described;
    mt_store(&used_pages, cursor > used_pages ? cursor : used_pages);
    mt_store(&page_of(block.start)->state, LIVE);
    mt_add(&mt_paged_count, 1);
    return (void *)block.start;
}

void *mt_allocate_paged(size_t size, size_t alignment) {
    uint32_t generation = mt_state.generation;
    if (alignment > mt_page_size() || size >= page_count / SIZE_DIVISOR * mt_page_size() || !may_change_pages() ||
        mt_swap(&taker, generation) == generation)
        return NULL;
    void *block = take_slot(size, alignment);
    mt_store(&taker, 0);
    return block;
}

/* ---- Ending a slot ---- */

static void condemn(uintptr_t start) {
    uint8_t live = LIVE;
    mt_cas(&page_of(start)->state, &live, CONDEMNED);
}

static void check(struct mt_guarded_block block, const void *inspection) {
    struct mt_range data = data_of(block);
    uintptr_t end = block.start + block.size;
    if (mt_load(&page_of(block.start)->state) != LIVE)
        return;
    /* A program may protect the pages of its block, and two of them have the canaries too. */
    uintptr_t damage = mt_readable(data.end - 1) ? mt_first_damage(end, data.end) : 0;
    if (!damage && mt_readable(data.start))
        damage = mt_first_damage(data.start, block.start);
    if (!damage)
        return;
    condemn(block.start);
    mt_report_damage(inspection, damage, block);
}

/* A new mapping joins its neighbours again, and drops whatever the program has set on the old pages. */
static void discard(struct mt_guarded_block block) {
    struct mt_range data = data_of(block);
    for (uintptr_t at = data.start; at < data.end; at += mt_page_size())
        if (page_of(at)->is_open)
            return;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
    if (!mt_failed(mt_syscall(SYS_mmap, data.start, data.end - data.start, PROT_NONE, flags, -1, 0)))
        mt_store(&page_of(block.start)->state, DISCARDED);
}

/* Puts a freed block's offset, or 0, in a place of the list `kept`. Returns whether that has pushed another out. */
static bool keep(uint32_t *place, uint32_t offset) {
    uint32_t oldest = mt_swap(place, offset);
    if (oldest && may_change_pages())
        discard(block_of(&pages[oldest / mt_page_size()]));
    return oldest;
}

static void free_block(const struct mt_inspection *inspection, struct mt_guarded_block block) {
    check(block, inspection);
    struct page *page = page_of(block.start);
    struct mt_range data = data_of(block);
    if (mt_swap(&page->state, FREED) == FREED)
        return;
    mt_add(&mt_paged_count, -1);
    if (mt_load(&checkers) || mt_load(&mt_has_own_filter))
        return;
    protect(data, PROT_NONE);
    bool is_small = data.end - data.start <= MAX_KEPT_PAGES * mt_page_size();
    keep(&kept[is_small ? mt_add(&kept_small_count, 1) % KEPT_SLOTS
                        : KEPT_SLOTS + mt_add(&kept_large_count, 1) % KEPT_LARGE_SLOTS],
         page->offset);
}

bool mt_discard_freed_pages(void) {
    bool has_any = false;
    for (size_t i = 0; i < mt_count(kept); i++)
        has_any |= keep(&kept[i], 0);
    return has_any;
}

/* ---- Faults and checks ---- */

static struct mt_guarded_block block_near(uintptr_t address) {
    const struct page *page = page_of(address);
    struct mt_guarded_block block = block_of(page);
    enum state state = state_of(page);
    block.is_freed = block.start && state != LIVE && state != CONDEMNED;
    return block;
}

static uintptr_t find_bad_byte(uintptr_t start, size_t bytes) {
    return mt_first_outside(block_near(start), start, bytes);
}

void mt_visit_paged_blocks(void (*visit)(struct mt_guarded_block block, const void *argument), const void *argument) {
    for (size_t i = 0, end = mt_load(&used_pages); i < end; i++)
        if (mt_load(&pages[i].state) == LIVE)
            visit(block_of(&pages[i]), argument);
}

static void check_all(const struct mt_inspection *inspection) {
    mt_add(&checkers, 1);
    mt_visit_paged_blocks(check, inspection);
    mt_add(&checkers, -1);
}

/* A fault inside a live block's own pages comes from a protection that the program has set. */
bool mt_open_page(uintptr_t address) {
    struct mt_guarded_block block = block_near(address);
    if (block.start && !block.is_freed && mt_within(data_of(block), address))
        return false;
    page_of(address)->is_open = true;
    uintptr_t start = mt_page_start(address);
    return protect((struct mt_range){start, start + mt_page_size()}, PROT_READ | PROT_WRITE);
}

const struct mt_block_kind mt_paged_blocks = {block_near, find_bad_byte, free_block, condemn, check_all};
