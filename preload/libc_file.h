/* Reads the parts of a module's file that the loader has not mapped. */
#pragma once

#include "libc.h"

/* This much of the start of a file has its layout and its build ID, and so tells it from others. */
enum { MT_IDENTIFYING_BYTES = 1024 };

/* Opens a module's file and passes the descriptor to `use`, unless the path leads to another file by now. `start` is
 * where the module begins in memory, and MT_IDENTIFYING_BYTES from there must be readable. */
void mt_with_module_file(const struct link_map *module, uintptr_t start, void (*use)(long file, void *argument),
                         void *argument);
bool mt_read_at(long file, uint64_t offset, void *data, size_t bytes);

struct mt_wanted_symbol {
    const char *name;
    /* Empty until the symbol is found. */
    struct mt_range range;
};

/* Looks for symbols among those that a module exports. Returns whether it has any of them. */
bool mt_find_exported(const struct link_map *module, struct mt_wanted_symbol *wanted, size_t count);
/* Looks for them in the full symbol table of the module's file, which a stripped one does not have. */
void mt_find_in_file(const struct link_map *module, struct mt_wanted_symbol *wanted, size_t count);
/* Tells whether that table has any of them as a variable of at least a given size. That is much faster in a large file,
 * because few names are read. */
bool mt_file_has_variable(const struct link_map *module, struct mt_wanted_symbol *wanted, size_t count,
                          size_t min_bytes);
