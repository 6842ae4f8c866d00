/* The library's end of the young table, which wire.h describes: its mapping, its state and its directory. */
#pragma once

#include "wire_state.h"

/* A writer's copy of what it needs to find a cell. */
struct mt_young_map {
    struct mt_young_table *table;
    uint32_t granule_bits;
    /* Smaller blocks get no cell, since two of them could start in one granule. */
    uint32_t min_size;
};

/* Maps the process's table, unless another thread has. Returns false if that could harm the program. */
bool mt_map_young_table(struct mt_young_map *map);
/* In a new child, lets go of the parent's table. may_be_in_use is set if the fork has interrupted a hook. */
void mt_disown_young_table(bool may_be_in_use);

/* Closes the table, and adds a number of holds, which may be negative. */
void mt_hold_young_table(int holds);

/* Neighbouring pages have neighbouring entries. glibc's arenas lie 64 MiB apart, so each gets a shift of its own. */
MT_INLINE size_t mt_first_entry(uint64_t key) {
    return (key + (key >> 12) * 1237) % MT_YOUNG_ENTRIES;
}

MT_INLINE uint64_t *mt_cell_in(const struct mt_young_map *map, uint64_t entry, uint64_t granule) {
    return &map->table->pages[entry % MT_YOUNG_PAGES][granule % MT_YOUNG_CELLS];
}

/* Finds an address's cell if its page has the first entry that it could have. */
MT_INLINE bool mt_find_cell_quickly(const struct mt_young_map *map, const void *block, uint64_t **cell) {
    uint64_t granule = (uintptr_t)block >> map->granule_bits, key = granule / MT_YOUNG_CELLS + 1;
    uint64_t entry = __atomic_load_n(&map->table->directory[mt_first_entry(key)], __ATOMIC_RELAXED);
    *cell = mt_cell_in(map, entry, granule);
    return entry >> MT_ENTRY_SHIFT == key;
}

/* Returns the cell for an address that is given as mt_disguise returns it, or NULL if it has no page. With `adds`, it
 * gets a page if one is left. */
uint64_t *mt_find_cell(const struct mt_young_map *map, const void *disguised, bool adds);
