/* The library's end of the young table, which wire/young.h describes: its mapping, its state and its directory. */
#pragma once

#include "libc.h"
#include "wire_state.h"

/* A writer's copy of what it needs to find a cell. */
struct mt_young_map {
    struct mt_young_table *table;
    /* How many of the table's cells are mapped. */
    uint64_t cells;
    uint64_t granule_bits;
    /* A young block has at least min_size bytes, so that no two start in one granule. */
    uint64_t min_size;
};

/* Maps as much of the table as this epoch needs, unless that has been done. Returns false if that could harm the
 * program. */
bool mt_map_young_table(struct mt_young_map *map);
/* In a new child, lets go of the parent's table. may_be_in_use is set if the fork has interrupted a hook. */
void mt_disown_young_table(bool may_be_in_use);

/* Closes the table, and adds a number of holds, which may be negative. */
void mt_hold_young_table(int holds);

/* Neighbouring pages have entries about 1.6 apart, which keeps them in few cache lines and spreads glibc's arenas. */
MT_INLINE size_t mt_first_entry(uint64_t key) {
    enum { GOLDEN_RATIO = 212079, FRACTION = (1ULL << 32) / MT_YOUNG_ENTRIES };
    return (uint32_t)key * GOLDEN_RATIO / FRACTION;
}

/* Finds an address's cell if its page has the first entry that it could have. `is_libc` may be set if the caller
 * knows that the allocator is libc's. */
MT_INLINE bool mt_find_cell_quickly(const struct mt_young_map *map, uintptr_t address, uint64_t **cell, bool is_libc) {
    struct mt_young_table *table = map->table;
    uint64_t granule = address >> (is_libc ? MT_LIBC_SPACING_BITS : map->granule_bits), key = granule / MT_YOUNG_CELLS;
    uint64_t index = __atomic_load_n(&table->directory[mt_first_entry(key)], __ATOMIC_RELAXED) ^ key << MT_ENTRY_SHIFT;
    *cell = table->cells + (index ^ granule % MT_YOUNG_CELLS);
    return index < map->cells;
}

/* Returns the cell for an address that is given as mt_disguise returns it, or NULL if it has no page. With `adds`, it
 * gets a page if one is left. */
uint64_t *mt_find_cell(const struct mt_young_map *map, const void *disguised, bool adds);
