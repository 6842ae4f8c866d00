#include "libc_rebind.h"

#include <string.h>
#include <sys/mman.h>

/* The value of such a symbol is a resolver, which returns the function that suits the processor. */
static bool is_indirect(const ElfW(Sym) * symbol) {
    return ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC;
}

/* Old programs call functions that libc keeps only under an old version, such as cfree, so every version counts. */
static ElfW(Sym) * find_function(struct mt_tables tables, const char *name) {
    ElfW(Sym) *symbol = mt_look_up(&tables, name);
    tables.versions = NULL;
    symbol = symbol ? symbol : mt_look_up(&tables, name);
    return symbol && (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC || is_indirect(symbol)) ? symbol : NULL;
}

void *mt_function_in(const struct link_map *module, const char *name) {
    const ElfW(Sym) *symbol = find_function(mt_tables_of(module), name);
    return symbol && symbol->st_value && !is_indirect(symbol) ? (void *)(module->l_addr + symbol->st_value) : NULL;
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

/* Returns the entries among which are all the versions of a symbol. They have one hash, and so lie in one chain. */
static struct mt_range versions_of(struct mt_tables tables, const char *name) {
    struct mt_tables unversioned = tables;
    unversioned.versions = NULL;
    const ElfW(Sym) *first = tables.gnu_hash ? mt_look_up(&unversioned, name) : find_function(tables, name);
    const ElfW(Sym) *last = first;
    const uint32_t *hash = tables.gnu_hash, *chain = hash ? hash + 4 + 2 * hash[2] + hash[0] - hash[1] : NULL;
    while (chain && !(chain[last - tables.symbols] & 1))
        last++;
    return (struct mt_range){(uintptr_t)first, (uintptr_t)(last + 1)};
}

static void define(ElfW(Sym) * symbol, uintptr_t value) {
    symbol->st_info = ELF64_ST_INFO(ELF64_ST_BIND(symbol->st_info), STT_FUNC);
    symbol->st_value = value;
}

/* Old programs ask for an old version of a function that has moved to libc, such as pthread_sigmask. */
static void rebind_versions(struct mt_tables tables, ElfW(Sym) * symbol, uintptr_t value) {
    struct mt_range entries = versions_of(tables, tables.names + symbol->st_name);
    for (ElfW(Sym) *other = (ElfW(Sym) *)entries.start; other < (ElfW(Sym) *)entries.end; other++)
        if (other != symbol && other->st_name == symbol->st_name && other->st_value == symbol->st_value)
            define(other, value);
    define(symbol, value);
}

void mt_rebind_definitions(const struct link_map *module, const struct mt_rebinding *list, size_t count) {
    struct mt_tables tables = mt_tables_of(module);
    uintptr_t first = UINTPTR_MAX, last = 0;
    for (size_t i = 0; i < count; i++) {
        if (!find_function(tables, list[i].name))
            continue;
        struct mt_range entries = versions_of(tables, list[i].name);
        first = entries.start < first ? entries.start : first;
        last = entries.end - 1 > last ? entries.end - 1 : last;
    }
    int protection = protection_at(module, first);
    if (!last || !protect(first, last, protection | PROT_WRITE))
        return;
    for (size_t i = 0; i < count; i++) {
        ElfW(Sym) *symbol = find_function(tables, list[i].name);
        if (symbol)
            rebind_versions(tables, symbol, list[i].target ? (uintptr_t)list[i].target - module->l_addr : 0);
    }
    protect(first, last, protection);
}

struct reference {
    ElfW(Sym) * symbol;
    void **place;
};

/* A position among the relocations of a module that refer to symbols. */
struct cursor {
    const struct link_map *user;
    struct mt_tables tables;
    size_t table, at;
};

static struct cursor first_reference(const struct link_map *user) {
    struct mt_tables tables = mt_tables_of(user);
    return (struct cursor){user, tables, 0, tables.relative_count};
}

/* Returns false when there are no more. */
MT_INLINE bool next_reference(struct cursor *cursor, struct reference *reference) {
    for (; cursor->table < mt_count(cursor->tables.relocations); cursor->table++, cursor->at = 0)
        while (cursor->at < cursor->tables.relocations[cursor->table].bytes / sizeof(ElfW(Rela))) {
            const ElfW(Rela) *relocation = &cursor->tables.relocations[cursor->table].entries[cursor->at++];
            reference->symbol = &cursor->tables.symbols[ELF64_R_SYM(relocation->r_info)];
            reference->place = (void **)(cursor->user->l_addr + relocation->r_offset);
            if (ELF64_R_SYM(relocation->r_info))
                return true;
        }
    return false;
}

static void set_reference(const struct link_map *user, void **place, void *target) {
    uintptr_t address = (uintptr_t)place;
    int protection = protection_at(user, address);
    if (*place == target || !protect(address, address + sizeof *place - 1, protection | PROT_WRITE))
        return;
    *place = target;
    protect(address, address + sizeof *place - 1, protection);
}

static const struct mt_rebinding *find_listed(const struct mt_rebinding *list, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++)
        if (list[i].name[0] == name[0] && strcmp(list[i].name, name) == 0)
            return &list[i];
    return NULL;
}

void mt_rebind_references(const struct link_map *module, const struct mt_rebinding *list, size_t count) {
    const struct link_map *self = mt_this_library();
    struct mt_range defining = mt_range_of(module);
    for (const struct link_map *user = mt_executable(); user; user = user->l_next) {
        struct cursor cursor = first_reference(user);
        for (struct reference reference; user != self && next_reference(&cursor, &reference);) {
            /* A relocation may be shorter than a pointer, but one of a function's address is a whole aligned word. */
            if ((uintptr_t)reference.place % sizeof(void *) || !mt_within(defining, (uintptr_t)*reference.place))
                continue;
            const char *name = cursor.tables.names + reference.symbol->st_name;
            const struct mt_rebinding *listed = find_listed(list, count, name);
            if (listed && user != module)
                set_reference(user, reference.place, listed->target);
            else if (listed && !mt_function_in(self, name) && mt_function_in(module, name))
                set_reference(user, reference.place, mt_function_in(module, name));
        }
    }
}

/* Each such call goes through a slot whose relocation has no symbol, and the resolver as its addend. */
void mt_rebind_indirect_calls(const struct link_map *module, const struct mt_rebinding *list, size_t count) {
    struct mt_tables tables = mt_tables_of(module);
    for (size_t i = count; i--;) {
        const ElfW(Sym) *symbol = find_function(tables, list[i].name);
        for (size_t table = 0; symbol && is_indirect(symbol) && table < mt_count(tables.relocations); table++) {
            const ElfW(Rela) *entries = tables.relocations[table].entries;
            size_t end = tables.relocations[table].bytes / sizeof *entries;
            for (size_t at = table ? 0 : tables.relative_count; at < end; at++)
                if (!ELF64_R_SYM(entries[at].r_info) && (uintptr_t)entries[at].r_addend == symbol->st_value)
                    set_reference(module, (void **)(module->l_addr + entries[at].r_offset), list[i].target);
        }
    }
}

/* The loader does not look up a local, hidden symbol. It takes the symbol's own value. */
void mt_claim_import(const struct link_map *user, const char *name) {
    struct mt_definition first = mt_find_symbol(mt_executable(), name);
    struct cursor cursor = first_reference(user);
    for (struct reference reference; first.module == mt_this_library() && next_reference(&cursor, &reference);) {
        ElfW(Sym) *symbol = reference.symbol;
        if (symbol->st_shndx != SHN_UNDEF || strcmp(cursor.tables.names + symbol->st_name, name) != 0)
            continue;
        uintptr_t start = (uintptr_t)symbol, last = start + sizeof *symbol - 1;
        int protection = protection_at(user, start);
        if (!protect(start, last, protection | PROT_WRITE))
            return;
        symbol->st_info = ELF64_ST_INFO(STB_LOCAL, STT_FUNC);
        symbol->st_other = STV_HIDDEN;
        symbol->st_value = (uintptr_t)first.address - user->l_addr;
        protect(start, last, protection);
        return;
    }
}

void mt_redirect_import(const struct link_map *user, const char *name, void *target) {
    struct cursor cursor = first_reference(user);
    for (struct reference reference; next_reference(&cursor, &reference);)
        if (reference.symbol->st_shndx == SHN_UNDEF && (uintptr_t)reference.place % sizeof(void *) == 0 &&
            strcmp(cursor.tables.names + reference.symbol->st_name, name) == 0)
            set_reference(user, reference.place, target);
}

const char *mt_find_import(const struct link_map *module, bool (*matches)(const char *name)) {
    struct cursor cursor = first_reference(module);
    /* A library's imports are the symbols before those of its hash table, and far fewer than its relocations. That does
     * not hold for an executable, or if the table is empty. */
    uint32_t first_hashed = cursor.tables.gnu_hash && module != mt_executable() ? cursor.tables.gnu_hash[1] : 0;
    for (const ElfW(Sym) *symbol = cursor.tables.symbols + 1; symbol < cursor.tables.symbols + first_hashed; symbol++)
        if (symbol->st_shndx == SHN_UNDEF && matches(cursor.tables.names + symbol->st_name))
            return cursor.tables.names + symbol->st_name;
    for (struct reference reference; first_hashed <= 1 && next_reference(&cursor, &reference);)
        if (reference.symbol->st_shndx == SHN_UNDEF && matches(cursor.tables.names + reference.symbol->st_name))
            return cursor.tables.names + reference.symbol->st_name;
    return NULL;
}
