/* The shared region: the memory that a process and its forks share with the collector. No descriptor for it stays
 * open. */
#pragma once

#include "sys.h"

enum { MT_NO_SLOT = UINT32_MAX, MT_RING_SLOT_BYTES = MT_PAGE + MT_RING_BYTES };

/* Maps the header and slot 0 from a descriptor, or else from a System V segment. Returns slot 0, or NULL. */
struct mt_slot *mt_join_region(int descriptor, int segment, uint32_t slots);
const struct mt_heartbeat *mt_map_heartbeat(int descriptor, int segment);
void mt_leave_region(void);

/* Returns a number that no other process of this region has had. */
uint32_t mt_new_generation(void);
/* Takes a free slot and maps its first `bytes`. If it fails, it returns NULL and *flag says why. */
struct mt_slot *mt_take_slot(size_t bytes, uint32_t *index, enum mt_flag *flag);

/* Maps the first bytes of one of the region's young tables, or returns NULL. */
struct mt_young_table *mt_map_table(uint32_t index, size_t bytes);

static inline uint64_t *mt_ring_words(struct mt_slot *slot) {
    return (uint64_t *)((char *)slot + MT_PAGE);
}

static inline char *mt_window(struct mt_slot *slot) {
    return (char *)slot + MT_RING_SLOT_BYTES;
}
