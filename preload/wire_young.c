#include "wire_young.h"

#include <sys/mman.h>

#include "libc_next.h"
#include "sys_memory.h"
#include "sys_sandbox.h"
#include "wire_region.h"

/* The directory is at most half full, so only a program that has written over it makes a search this long. */
enum { MAX_PROBES = 64 };

/* A process maps only the start of its table until it has threads. That mapping stays, since a writer may still read
 * the directory through it. */
static struct mt_young_table *tables[2];
static const size_t mapped_pages[] = {MT_FEW_YOUNG_PAGES, MT_YOUNG_PAGES};

static size_t bytes_of(size_t which) {
    return offsetof(struct mt_young_table, cells) + mapped_pages[which] * MT_PAGE;
}

static void map_once(size_t which, uint32_t number) {
    bool exists = number > 0 && number <= MT_YOUNG_TABLES;
    struct mt_young_table *mapped =
        exists && mt_has_address_space_to_spare() ? mt_map_table(number - 1, bytes_of(which)) : NULL;
    struct mt_young_table *none = NULL;
    if (!mapped)
        return;
    /* A core dump would make every page of it real. */
    mt_syscall(SYS_madvise, mapped, bytes_of(which), MADV_DONTDUMP);
    if (!mt_cas(&tables[which], &none, mapped))
        mt_unmap(mapped, bytes_of(which));
}

bool mt_map_young_table(struct mt_young_map *map) {
    size_t which = mt_load(&mt_state.slot->young.is_whole) != 0;
    /* Other allocators put blocks of 8 bytes side by side. */
    uint32_t granule_bits = mt_next.is_libc ? MT_LIBC_SPACING_BITS : 4, min_size = mt_next.is_libc ? 0 : 9;
    if (!mt_load(&tables[which])) {
        /* The child of a signal handler's fork must not go on to keep its parent's table. */
        uint64_t mask = mt_block_signals();
        struct mt_young_control *control = &mt_state.slot->young;
        mt_store(&control->granule_bits, granule_bits);
        map_once(which, mt_load(&control->table_number));
        mt_set_signal_mask(mask);
    }
    *map = (struct mt_young_map){mt_load(&tables[which]), mapped_pages[which] * MT_YOUNG_CELLS, granule_bits, min_size};
    return map->table;
}

void mt_disown_young_table(bool may_be_in_use) {
    for (size_t which = 0; which < mt_count(tables); which++) {
        if (tables[which] && may_be_in_use)
            mt_map_over(tables[which], bytes_of(which));
        else if (tables[which])
            mt_unmap(tables[which], bytes_of(which));
        tables[which] = NULL;
    }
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

static uint64_t *cell_in(const struct mt_young_map *map, uint64_t entry, uint64_t granule) {
    uint64_t index = entry % (1 << MT_ENTRY_SHIFT) ^ granule % MT_YOUNG_CELLS;
    return index < map->cells ? &map->table->cells[index] : NULL;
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
            return cell_in(map, entry, granule);
    }
    return NULL;
}
