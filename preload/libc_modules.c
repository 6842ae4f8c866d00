#include "libc_modules.h"

#include <limits.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "libc_environment.h"

enum { HIDDEN_VERSION = 0x8000 };

static struct link_map *loader, *last_initial_module;

void mt_remember_initial_modules(void) {
    for (struct link_map *module = mt_executable(); module; module = module->l_next) {
        if (mt_is_loader(module))
            loader = module;
        last_initial_module = module;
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

struct mt_range mt_range_of(const struct link_map *module) {
    struct mt_segments segments = mt_segments_of(module);
    struct mt_range range = {0, 0};
    for (size_t i = 0; i < segments.count; i++) {
        const ElfW(Phdr) *segment = &segments.headers[i];
        if (segment->p_type != PT_LOAD)
            continue;
        if (!range.end)
            range.start = mt_page_start(module->l_addr + segment->p_vaddr);
        range.end = mt_round_up(module->l_addr + segment->p_vaddr + segment->p_memsz, mt_page_size());
    }
    return range;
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
    struct mt_tables tables = {0};
    for (const ElfW(Dyn) *entry = module->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        uintptr_t value = entry->d_un.d_val;
        void *address = (void *)dynamic_address(module, value);
        switch (entry->d_tag) {
        case DT_SYMTAB:
            tables.symbols = address;
            break;
        case DT_STRTAB:
            tables.names = address;
            break;
        case DT_GNU_HASH:
            tables.gnu_hash = address;
            break;
        case DT_HASH:
            tables.sysv_hash = address;
            break;
        case DT_VERSYM:
            tables.versions = address;
            break;
        case DT_RELA:
        case DT_JMPREL:
            tables.relocations[entry->d_tag == DT_JMPREL].entries = address;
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

/* Returns the protection that the loader gave to an address in the module. */
static int protection_at(const struct link_map *module, uintptr_t address) {
    struct mt_segments segments = mt_segments_of(module);
    int protection = PROT_READ;
    for (size_t i = 0; i < segments.count; i++) {
        const ElfW(Phdr) *segment = &segments.headers[i];
        uintptr_t start = module->l_addr + segment->p_vaddr, end = start + segment->p_memsz;
        if (segment->p_type == PT_GNU_RELRO && mt_within((struct mt_range){start, end}, address) &&
            address < mt_page_start(end))
            return PROT_READ;
        if (segment->p_type == PT_LOAD && mt_within((struct mt_range){start, end}, address))
            protection |= (segment->p_flags & PF_W ? PROT_WRITE : 0) | (segment->p_flags & PF_X ? PROT_EXEC : 0);
    }
    return protection;
}

static bool protect(uintptr_t first, uintptr_t last, int protection) {
    uintptr_t start = mt_page_start(first);
    return mt_syscall(SYS_mprotect, start, last + 1 - start, protection) == 0;
}

void mt_redirect_definitions(const struct link_map *module, const struct mt_redirection *list, size_t count) {
    struct mt_tables tables = mt_tables_of(module);
    uintptr_t first = UINTPTR_MAX, last = 0;
    for (size_t i = 0; i < count; i++) {
        ElfW(Sym) *symbol = mt_look_up(&tables, list[i].name);
        uintptr_t place = symbol ? (uintptr_t)&symbol->st_value : 0;
        first = place && place < first ? place : first;
        last = place > last ? place : last;
    }
    int protection = protection_at(module, first);
    if (!last || !protect(first, last, protection | PROT_WRITE))
        return;
    for (size_t i = 0; i < count; i++) {
        ElfW(Sym) *symbol = mt_look_up(&tables, list[i].name);
        if (symbol && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC)
            symbol->st_value = (uintptr_t)list[i].target - module->l_addr;
    }
    protect(first, last, protection);
}

static void redirect_reference(const struct link_map *user, void **place, void *target) {
    uintptr_t address = (uintptr_t)place;
    int protection = protection_at(user, address);
    if (!protect(address, address + sizeof *place - 1, protection | PROT_WRITE))
        return;
    *place = target;
    protect(address, address + sizeof *place - 1, protection);
}

struct reference {
    const struct link_map *user;
    const char *name;
    void **place;
};

/* Calls visit for each reference to an undefined symbol, in every module except `module` and this library. */
static void visit_references(const struct link_map *module, void (*visit)(struct reference, void *), void *argument) {
    for (const struct link_map *user = mt_executable(); user; user = user->l_next) {
        if (user == module || user->l_ld == _DYNAMIC)
            continue;
        struct mt_tables tables = mt_tables_of(user);
        for (size_t table = 0; table < mt_count(tables.relocations); table++) {
            size_t entries = tables.relocations[table].bytes / sizeof(ElfW(Rela));
            for (size_t at = table == 0 ? tables.relative_count : 0; at < entries; at++) {
                const ElfW(Rela) *relocation = &tables.relocations[table].entries[at];
                const ElfW(Sym) *symbol = &tables.symbols[ELF64_R_SYM(relocation->r_info)];
                void **place = (void **)(user->l_addr + relocation->r_offset);
                if (symbol->st_shndx == SHN_UNDEF && symbol->st_name)
                    visit((struct reference){user, tables.names + symbol->st_name, place}, argument);
            }
        }
    }
}

struct redirections {
    struct mt_range defining;
    const struct mt_redirection *list;
    size_t count;
};

static void redirect_if_listed(struct reference reference, void *argument) {
    const struct redirections *wanted = argument;
    for (size_t i = 0; i < wanted->count; i++)
        if (strcmp(reference.name, wanted->list[i].name) == 0 &&
            mt_within(wanted->defining, (uintptr_t)*reference.place))
            redirect_reference(reference.user, reference.place, wanted->list[i].target);
}

void mt_redirect_references(const struct link_map *module, const struct mt_redirection *list, size_t count) {
    visit_references(module, redirect_if_listed, &(struct redirections){mt_range_of(module), list, count});
}

struct search {
    const char *prefix;
    bool found;
};

static void match_prefix(struct reference reference, void *argument) {
    struct search *search = argument;
    search->found |= strncmp(reference.name, search->prefix, strlen(search->prefix)) == 0;
}

bool mt_is_imported(const struct link_map *module, const char *prefix) {
    struct search search = {prefix, false};
    visit_references(module, match_prefix, &search);
    return search.found;
}
