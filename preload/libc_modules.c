#include "libc_modules.h"

#include <limits.h>
#include <string.h>
#include <sys/auxv.h>

#include "libc_environment.h"

enum { HIDDEN_VERSION = 0x8000 };

static struct link_map *loader, *last_initial_module;

/* Start-up looks for some hundred symbols in the first modules, and reading a dynamic section costs more than that. */
static struct {
    const struct link_map *module;
    struct mt_tables tables;
} known[10];

void mt_remember_initial_modules(void) {
    for (struct link_map *module = mt_executable(); module; module = module->l_next) {
        if (mt_is_loader(module))
            loader = module;
        last_initial_module = module;
    }
    /* A module after the loader may have been opened before this library started, and may yet be closed. */
    const struct link_map *module = mt_executable();
    for (size_t i = 0; loader && module != loader->l_next && i < mt_count(known); i++, module = module->l_next) {
        known[i].tables = mt_tables_of(module);
        mt_store(&known[i].module, module);
    }
}

struct link_map *mt_loader(void) {
    return loader;
}

struct link_map *mt_this_library(void) {
    struct link_map *module = mt_executable();
    while (module && module->l_ld != _DYNAMIC)
        module = module->l_next;
    return module;
}

static uintptr_t distance(uintptr_t from, uintptr_t to) {
    return (intptr_t)(to - from) < 0 ? from - to : to - from;
}

/* Returns the address that an entry of the dynamic section means. The loader adds the load bias to these entries in
 * place, unless the section is read-only, as it is in the vDSO. A module may be linked at any address: gVisor's vDSO is
 * linked at one of the kernel's. So we take whichever reading lies nearer to the section. With a small bias both may
 * lie within the module, and then an entry without the bias is the one below it. */
static uintptr_t dynamic_address(const struct link_map *module, uintptr_t value) {
    uintptr_t moved = value + module->l_addr, section = (uintptr_t)module->l_ld;
    if (distance(0, module->l_addr) <= UINT32_MAX)
        return (intptr_t)value < (intptr_t)module->l_addr ? moved : value;
    return distance(moved, section) < distance(value, section) ? moved : value;
}

struct mt_segments mt_segments_of(const struct link_map *module) {
    if (module == mt_executable())
        return (struct mt_segments){(const void *)mt_auxiliary_value(AT_PHDR), mt_auxiliary_value(AT_PHNUM)};
    const ElfW(Ehdr) *header = (const void *)module->l_addr;
    if (!mt_readable(module->l_addr) || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        !mt_readable(module->l_addr + header->e_phoff + header->e_phnum * sizeof(ElfW(Phdr)) - 1))
        return (struct mt_segments){NULL, 0};
    return (struct mt_segments){(const void *)(module->l_addr + header->e_phoff), header->e_phnum};
}

/* Returns the pages from the first to the last of the segments whose flags, under a mask, have a value. */
static struct mt_range range_of_segments(const struct link_map *module, uint32_t mask, uint32_t flags) {
    struct mt_segments segments = mt_segments_of(module);
    struct mt_range range = {0, 0};
    for (size_t i = 0; i < segments.count; i++) {
        const ElfW(Phdr) *segment = &segments.headers[i];
        if (segment->p_type != PT_LOAD || (segment->p_flags & mask) != flags)
            continue;
        if (!range.end)
            range.start = mt_page_start(module->l_addr + segment->p_vaddr);
        range.end = mt_round_up(module->l_addr + segment->p_vaddr + segment->p_memsz, mt_page_size());
    }
    return range;
}

struct mt_range mt_range_of(const struct link_map *module) {
    return range_of_segments(module, module == loader ? PF_W : 0, 0);
}

struct mt_range mt_loader_data(void) {
    return range_of_segments(loader, PF_W, PF_W);
}

/* Another thread may be unlinking a module, so we check that each link can be read before we follow it. */
bool mt_search_modules(uintptr_t address, struct mt_module *module) {
    const struct link_map *nearest = NULL;
    int steps = 0;
    for (const struct link_map *map = mt_executable(); map && steps++ < USHRT_MAX; map = map->l_next) {
        if (!mt_readable((uintptr_t)&map->l_next))
            break;
        if (map->l_addr <= address && (!nearest || map->l_addr > nearest->l_addr))
            nearest = map;
    }
    if (!nearest)
        return false;
    *module = (struct mt_module){nearest, mt_range_of(nearest), NULL};
    struct mt_segments segments = mt_segments_of(nearest);
    for (size_t i = 0; i < segments.count; i++)
        if (segments.headers[i].p_type == PT_GNU_EH_FRAME)
            module->frame_index = (const uint8_t *)(nearest->l_addr + segments.headers[i].p_vaddr);
    return mt_within(module->range, address);
}

const void *mt_find_note(const struct link_map *module, const char owner[static 4], uint32_t type, size_t max_bytes,
                         size_t *bytes) {
    struct mt_segments segments = mt_segments_of(module);
    for (size_t i = 0; i < segments.count; i++) {
        const ElfW(Phdr) *segment = &segments.headers[i];
        uintptr_t at = module->l_addr + segment->p_vaddr, end = at + segment->p_memsz;
        if (segment->p_type != PT_NOTE)
            continue;
        /* Notes mostly lie in the page of the header that was just read, which saves two system calls. */
        bool in_same_page = (((uintptr_t)segment ^ at) | ((uintptr_t)segment ^ (end - 1))) < mt_page_size();
        if (!in_same_page && (!mt_readable(at) || !mt_readable(end - 1)))
            continue;
        uintptr_t alignment = segment->p_align == 8 ? 8 : 4;
        while (at + sizeof(ElfW(Nhdr)) <= end) {
            const ElfW(Nhdr) *note = (const void *)at;
            uintptr_t contents = mt_round_up(at + sizeof *note + note->n_namesz, alignment);
            at = mt_round_up(contents + note->n_descsz, alignment);
            if (at <= end && note->n_type == type && note->n_namesz == 4 && memcmp(note + 1, owner, 4) == 0 &&
                note->n_descsz <= max_bytes) {
                *bytes = note->n_descsz;
                return (const void *)contents;
            }
        }
    }
    *bytes = 0;
    return NULL;
}

struct mt_tables mt_tables_of(const struct link_map *module) {
    for (size_t i = 0; i < mt_count(known); i++)
        if (mt_load(&known[i].module) == module)
            return known[i].tables;
    struct mt_tables tables = {0};
    for (const ElfW(Dyn) *entry = module->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        uintptr_t value = entry->d_un.d_val;
        switch (entry->d_tag) {
        case DT_SYMTAB:
            tables.symbols = (void *)dynamic_address(module, value);
            break;
        case DT_STRTAB:
            tables.names = (void *)dynamic_address(module, value);
            break;
        case DT_GNU_HASH:
            tables.gnu_hash = (void *)dynamic_address(module, value);
            break;
        case DT_HASH:
            tables.sysv_hash = (void *)dynamic_address(module, value);
            break;
        case DT_VERSYM:
            tables.versions = (void *)dynamic_address(module, value);
            break;
        case DT_RELA:
        case DT_JMPREL:
            tables.relocations[entry->d_tag == DT_JMPREL].entries = (void *)dynamic_address(module, value);
            break;
        case DT_RELASZ:
        case DT_PLTRELSZ:
            tables.relocations[entry->d_tag == DT_PLTRELSZ].bytes = value;
            break;
        case DT_RELACOUNT:
            tables.relative_count = value;
            break;
        }
    }
    return tables;
}

static bool defines(const struct mt_tables *tables, uint32_t index, const char *name) {
    const ElfW(Sym) *symbol = &tables->symbols[index];
    return symbol->st_shndx != SHN_UNDEF && ELF64_ST_BIND(symbol->st_info) != STB_LOCAL &&
           !(tables->versions && tables->versions[index] & HIDDEN_VERSION) &&
           strcmp(tables->names + symbol->st_name, name) == 0;
}

static ElfW(Sym) * look_up_gnu(const struct mt_tables *tables, const char *name) {
    uint32_t hash = 5381;
    for (const char *c = name; *c; c++)
        hash = hash * 33 + (unsigned char)*c;
    uint32_t bucket_count = tables->gnu_hash[0], first = tables->gnu_hash[1], filter_words = tables->gnu_hash[2];
    const uint64_t *filter = (const uint64_t *)(tables->gnu_hash + 4);
    if (!bucket_count || !(filter[hash / 64 & (filter_words - 1)] >> hash % 64 & 1))
        return NULL;
    const uint32_t *buckets = (const uint32_t *)(filter + filter_words), *chain = buckets + bucket_count - first;
    for (uint32_t index = buckets[hash % bucket_count]; index; index++) {
        if ((chain[index] | 1) == (hash | 1) && defines(tables, index, name))
            return &tables->symbols[index];
        if (chain[index] & 1)
            break;
    }
    return NULL;
}

static ElfW(Sym) * look_up_sysv(const struct mt_tables *tables, const char *name) {
    uint32_t hash = 0;
    for (const char *c = name; *c; c++) {
        hash = (hash << 4) + (unsigned char)*c;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    uint32_t bucket_count = tables->sysv_hash[0];
    const uint32_t *buckets = tables->sysv_hash + 2, *chain = buckets + bucket_count;
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index = chain[index])
        if (defines(tables, index, name))
            return &tables->symbols[index];
    return NULL;
}

ElfW(Sym) * mt_look_up(const struct mt_tables *tables, const char *name) {
    return tables->gnu_hash ? look_up_gnu(tables, name) : tables->sysv_hash ? look_up_sysv(tables, name) : NULL;
}

void *mt_symbol_in(const struct link_map *module, const char *name) {
    struct mt_tables tables = mt_tables_of(module);
    const ElfW(Sym) *symbol = mt_look_up(&tables, name);
    if (!symbol)
        return NULL;
    void *address = (void *)(module->l_addr + symbol->st_value);
    return ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC ? ((void *(*)(void))address)() : address;
}

struct mt_definition mt_find_symbol(struct link_map *from, const char *name) {
    for (struct link_map *module = from; module; module = module->l_next) {
        void *address = mt_symbol_in(module, name);
        if (address)
            return (struct mt_definition){module, address};
    }
    return (struct mt_definition){NULL, NULL};
}

struct mt_definition mt_find_initial(struct link_map *from, const char *name) {
    for (struct link_map *module = from; module; module = module == last_initial_module ? NULL : module->l_next) {
        void *address = module->l_ld == _DYNAMIC ? NULL : mt_symbol_in(module, name);
        if (address)
            return (struct mt_definition){module, address};
    }
    return (struct mt_definition){NULL, NULL};
}
