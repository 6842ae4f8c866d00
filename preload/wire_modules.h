/* The modules that stacks pass through. Each is sent when a frame first lands in it, since it may be gone by the exit.
 */
#pragma once

#include "libc_modules.h"
#include "wire_ring.h"

#pragma GCC visibility push(hidden)

struct mt_module {
    const struct link_map *map;
    struct mt_range range;
    /* The .eh_frame_hdr section, or NULL. */
    const uint8_t *frame_index;
};

void mt_prepare_modules(void);
/* Takes no lock. Returns false for an address in no module. */
bool mt_find_module(uintptr_t address, struct mt_module *module);
/* Sends the module unless that was done before. Returns false if the record was dropped. */
bool mt_announce_module(struct mt_ring_writer *ring, const struct mt_module *module);
/* Writes a record whose text is a path. With no name it is the kernel's for the executable; false says there is none.
 */
bool mt_write_path(struct mt_ring_writer *ring, enum mt_record type, uint64_t value, const char *name);
/* If a block that the loader frees is the link_map of an announced module, forgets that and returns its range. */
struct mt_range mt_forget_module(const void *block);
/* In a new child, whose collector state starts with no modules. */
void mt_forget_all_modules(void);

#pragma GCC visibility pop
