/* Pools, which cut their objects out of large pieces of memory, so that the allocator's hooks never see them. GLib's is
 * switched off. The collector is told of the modules that may have any other. */
#pragma once

#include "libc_modules.h"

/* Call this for each mmap. It tells the collector about the caller's module if the mapping could feed a pool. */
void mt_note_mapper(const void *caller, size_t bytes, int flags);
void mt_note_pool_module(const struct link_map *module);

/* Returns what getenv is to answer for G_SLICE, given the caller's copy of that name and the variable's true value. */
const char *mt_slice_flags(const char *name, const char *value);
/* Call this for each module that is opened. It makes sure that a GLib asks this library for G_SLICE. */
void mt_watch_slices(const struct link_map *module);
