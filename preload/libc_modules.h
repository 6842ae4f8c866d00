/* Reads the loader's list of modules, and their headers and dynamic symbols. We avoid dlsym because it takes a lock,
 * allocates when it fails, and changes what the program's next dlerror returns. */
#pragma once

#include "libc.h"

struct mt_segments {
    const ElfW(Phdr) * headers;
    size_t count;
};

struct mt_definition {
    struct link_map *module;
    void *address;
};

/* Remembers which modules the process started with, for mt_find_initial and mt_loader. */
void mt_remember_initial_modules(void);
struct link_map *mt_loader(void);
struct link_map *mt_this_library(void);
/* Does what mt_find_module does, slowly, for a libc that has no lock-free way of its own. */
bool mt_search_modules(uintptr_t address, struct mt_module *module);

/* The count is 0 if the module's headers are not in memory. */
struct mt_segments mt_segments_of(const struct link_map *module);
/* The loader's range leaves out its data. The kernel maps the loader with up to 2 MiB between its code and its data,
 * and may put other modules there. */
struct mt_range mt_range_of(const struct link_map *module);
struct mt_range mt_loader_data(void);
/* Returns the contents of a module's first note with the given owner and type, and at most max_bytes, or NULL. */
const void *mt_find_note(const struct link_map *module, const char owner[static 4], uint32_t type, size_t max_bytes,
                         size_t *bytes);

/* Finds the first definition of a symbol in `from` or a later module. Both fields are NULL if there is none. */
struct mt_definition mt_find_symbol(struct link_map *from, const char *name);
/* Like mt_find_symbol, but skips this library and the modules that were opened later. The initial modules are never
 * unloaded, so any thread may call this at any time. */
struct mt_definition mt_find_initial(struct link_map *from, const char *name);
/* Returns the module's own definition of a symbol, or NULL. */
void *mt_symbol_in(const struct link_map *module, const char *name);

/* What a module's dynamic section points to. */
struct mt_tables {
    ElfW(Sym) * symbols;
    const char *names;
    const uint32_t *gnu_hash, *sysv_hash;
    const ElfW(Half) * versions;
    struct {
        const ElfW(Rela) * entries;
        size_t bytes;
    } relocations[2];
    size_t relative_count;
};

struct mt_tables mt_tables_of(const struct link_map *module);
/* Returns the entry that defines a symbol, or NULL. Old versions of a symbol count only if tables->versions is NULL. */
ElfW(Sym) * mt_look_up(const struct mt_tables *tables, const char *name);
