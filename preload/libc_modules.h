/* Reads the loader's list of modules and their dynamic symbols. dlsym would do some of this, but it takes a lock,
 * allocates when it fails, and changes what the program's next dlerror returns. */
#pragma once

#include <link.h>

#include "sys.h"

#pragma GCC visibility push(hidden)

struct mt_segments {
    const ElfW(Phdr) * headers;
    size_t count;
};

struct mt_definition {
    struct link_map *module;
    void *address;
};

static inline struct link_map *mt_executable(void) {
    return _r_debug.r_map;
}

struct link_map *mt_this_library(void);

/* The count is 0 if the module's headers are not in memory. */
struct mt_segments mt_segments_of(const struct link_map *module);
struct mt_range mt_range_of(const struct link_map *module);

/* Finds the first definition of a symbol in `from` or a later module. Both fields are NULL if there is none. */
struct mt_definition mt_find_symbol(struct link_map *from, const char *name);
/* Returns the module's own definition of a symbol, or NULL. */
void *mt_symbol_in(const struct link_map *module, const char *name);

/* Tells whether any module but the given one refers to a symbol whose name starts with prefix. */
bool mt_is_imported(const struct link_map *module, const char *prefix);

struct mt_redirection {
    const char *name;
    void *target;
};

/* Makes every later lookup of these symbols in the module give the targets instead. */
void mt_redirect_definitions(const struct link_map *module, const struct mt_redirection *list, size_t count);
/* Does the same to the references that other modules have already bound to its definitions. Call it first. */
void mt_redirect_references(const struct link_map *module, const struct mt_redirection *list, size_t count);

#pragma GCC visibility pop
