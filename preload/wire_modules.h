/* Tells the collector about the modules that stacks pass through. Each is sent when a frame first lands in it, because
 * it may be unloaded before the exit. */
#pragma once

#include "libc_modules.h"
#include "wire_ring.h"

/* Sends the module unless that was done before. Returns false if the record was dropped. */
bool mt_announce_module(struct mt_ring_writer *ring, const struct mt_module *module);
/* Writes a record whose text is a path. If name is NULL, the path is /proc/self/exe's target. Returns false if that
 * cannot be read, or if the record was dropped. */
bool mt_write_path(struct mt_ring_writer *ring, enum mt_record type, uint64_t value, const char *name);
/* Call this with each block that the loader frees. If the block is the link_map of an announced module, it forgets the
 * module and returns its range. Otherwise the range is empty. */
struct mt_range mt_forget_module(const void *block);
/* Call this in a new child, of which the collector knows no modules yet. */
void mt_forget_all_modules(void);
/* Like mt_put_text, for a path, which it makes absolute. It needs room for MT_MAX_TEXT_BYTES. */
uint64_t *mt_put_path(uint64_t *place, const char *name);
