#include "wire_young.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include "libc_next.h"
#include "sys_memory.h"
#include "sys_sandbox.h"
#include "wire_region.h"

/* The directory is at most half full, so only a program that has written over it makes a search this long. */
enum { MAX_PROBES = 64 };

static struct mt_young_table *table;

/* Under a limit on address space, the table would take what the program may need. */
static bool may_map(void) {
    struct rlimit limit = {0, 0};
    return !mt_load(&mt_may_be_sandboxed) && mt_syscall(SYS_prlimit64, 0, RLIMIT_AS, 0, &limit) == 0 &&
           limit.rlim_cur == RLIM_INFINITY;
}

static void map_once(struct mt_young_control *control) {
    struct mt_young_table *mapped = may_map() ? mt_map_table(mt_load(&control->table_index) % MT_YOUNG_TABLES) : NULL;
    struct mt_young_table *none = NULL;
    if (!mapped)
        return;
    /* A core dump would make every page of it real. */
    mt_syscall(SYS_madvise, mapped, sizeof *mapped, MADV_DONTDUMP);
    if (!mt_cas(&table, &none, mapped))
        mt_unmap(mapped, sizeof *mapped);
}

bool mt_map_young_table(struct mt_young_map *map) {
    struct mt_young_control *control = &mt_state.slot->young;
    /* Other allocators put blocks of 8 bytes side by side. */
    map->granule_bits = mt_next.is_libc ? MT_LIBC_SPACING_BITS : 4;
    map->min_size = mt_next.is_libc ? 0 : 9;
    map->size_span = (UINT64_MAX >> MT_CELL_SIZE_SHIFT) - map->min_size;
    if (!mt_load(&table)) {
        mt_store(&control->granule_bits, (uint32_t)map->granule_bits);
        map_once(control);
    }
    map->table = mt_load(&table);
    return map->table;
}

void mt_disown_young_table(bool may_be_in_use) {
    if (table && may_be_in_use)
        mt_map_over(table, sizeof *table);
    else if (table)
        mt_unmap(table, sizeof *table);
    table = NULL;
}

void mt_hold_young_table(int holds) {
    uint64_t *state = &mt_state.slot->young.state, seen = mt_load(state);
    while (!mt_cas(state, &seen, (seen & ~(uint64_t)MT_YOUNG_OPEN) + (uint64_t)((int64_t)holds * MT_YOUNG_HOLD)))
        continue;
}

/* Returns the entry for a page that nobody has yet, or 0. */
static uint64_t take_page(struct mt_young_table *young, uint64_t key) {
    uint32_t limit = mt_load(&young->page_limit);
    if (mt_load(&young->pages_taken) >= limit)
        return 0;
    uint32_t index = mt_add(&young->pages_taken, 1);
    return index <= limit ? key << MT_ENTRY_SHIFT | index % MT_YOUNG_PAGES * MT_YOUNG_CELLS : 0;
}

uint64_t *mt_find_cell(const struct mt_young_map *map, const void *disguised, bool adds) {
    uint64_t granule = ~(uintptr_t)disguised >> map->granule_bits, key = granule / MT_YOUNG_CELLS;
    uint64_t step = key * 0x9e3779b97f4a7c15ULL >> 40 | 1, spare = 0;
    for (size_t probe = 0, index = mt_first_entry(key); probe < MAX_PROBES; probe++, index += step) {
        uint64_t *place = &map->table->directory[index % MT_YOUNG_ENTRIES], entry = mt_load(place);
        if (!entry) {
            spare = spare || !adds ? spare : take_page(map->table, key);
            if (!spare)
                return NULL;
            if (mt_cas(place, &entry, spare))
                entry = spare;
        }
        if (entry >> MT_ENTRY_SHIFT == key)
            return &map->table->cells[entry % (1 << MT_ENTRY_SHIFT) ^ granule % MT_YOUNG_CELLS];
    }
    return NULL;
}
