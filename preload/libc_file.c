#include "libc_file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libc_modules.h"
#include "sys_memory.h"
#include "sys_sandbox.h"

bool mt_read_at(long file, uint64_t offset, void *data, size_t bytes) {
    return mt_syscall(SYS_pread64, file, data, bytes, offset) == (long)bytes;
}

static bool is_file_of(long file, uintptr_t start) {
    char part[MT_IDENTIFYING_BYTES / 4];
    for (size_t at = 0; at < MT_IDENTIFYING_BYTES; at += sizeof part)
        if (!mt_read_at(file, at, part, sizeof part) || memcmp(part, (const char *)start + at, sizeof part) != 0)
            return false;
    return true;
}

void mt_with_module_file(const struct link_map *module, uintptr_t start, void (*use)(long file, void *argument),
                         void *argument) {
    const char *path = module == mt_executable() ? "/proc/self/exe" : module->l_name;
    /* No signal handler may see the descriptor, or jump away and leave it open. */
    uint64_t mask = mt_block_signals();
    long file = mt_syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (file >= 0) {
        if (is_file_of(file, start))
            use(file, argument);
        mt_syscall(SYS_close, file);
    }
    mt_set_signal_mask(mask);
}

static struct mt_range range_of(const struct link_map *module, const ElfW(Sym) * symbol) {
    uintptr_t start = module->l_addr + symbol->st_value;
    return (struct mt_range){start, start + symbol->st_size};
}

bool mt_find_exported(const struct link_map *module, struct mt_wanted_symbol *wanted, size_t count) {
    struct mt_tables tables = mt_tables_of(module);
    bool found = false;
    for (size_t i = 0; i < count; i++) {
        const ElfW(Sym) *symbol = mt_look_up(&tables, wanted[i].name);
        if (symbol)
            wanted[i].range = range_of(module, symbol);
        found |= symbol != NULL;
    }
    return found;
}

struct search {
    const struct link_map *module;
    struct mt_wanted_symbol *wanted;
    size_t count;
    /* Unless this is 0, only the variables that are at least so large count. */
    size_t min_variable_bytes;
    bool found;
};

/* An optimizer may add a suffix such as ".constprop.0". The part of a function that it has moved away does not count.
 */
static bool is_named(const char *name, const char *wanted) {
    if (*name != *wanted)
        return false;
    size_t length = strlen(wanted);
    return strncmp(name, wanted, length) == 0 && (!name[length] || (name[length] == '.' && !strstr(name, ".cold")));
}

static bool is_candidate(const struct search *search, const ElfW(Sym) * symbol) {
    if (symbol->st_shndx == SHN_UNDEF || !symbol->st_size)
        return false;
    if (!search->min_variable_bytes)
        return ELF64_ST_TYPE(symbol->st_info) != STT_TLS;
    return ELF64_ST_TYPE(symbol->st_info) != STT_FUNC && symbol->st_size >= search->min_variable_bytes;
}

static void search_symbols(struct search *search, const ElfW(Sym) * symbols, size_t count, const char *names,
                           size_t name_bytes) {
    for (const ElfW(Sym) *symbol = symbols; symbol < symbols + count; symbol++) {
        if (!is_candidate(search, symbol) || symbol->st_name >= name_bytes)
            continue;
        for (size_t i = 0; i < search->count; i++)
            if (is_named(names + symbol->st_name, search->wanted[i].name)) {
                search->wanted[i].range = range_of(search->module, symbol);
                search->found = true;
            }
    }
}

/* Linkers and debugging tools put the symbol table among the last sections. */
static bool find_tables(long file, ElfW(Shdr) * symbols, ElfW(Shdr) * names) {
    ElfW(Ehdr) header;
    ElfW(Shdr) last[8];
    if (!mt_read_at(file, 0, &header, sizeof header) || header.e_shnum < mt_count(last) ||
        !mt_read_at(file, header.e_shoff + (header.e_shnum - mt_count(last)) * sizeof *last, last, sizeof last))
        return false;
    for (size_t i = 0; i < mt_count(last); i++)
        if (last[i].sh_type == SHT_SYMTAB) {
            *symbols = last[i];
            return mt_read_at(file, header.e_shoff + symbols->sh_link * sizeof *names, names, sizeof *names);
        }
    return false;
}

/* The program runs well with damaged section headers, so they are not trusted. */
static bool lies_in_file(const ElfW(Shdr) * section, long file_bytes) {
    return file_bytes > 0 && section->sh_size && section->sh_offset < (uint64_t)file_bytes &&
           section->sh_size <= (uint64_t)file_bytes - section->sh_offset;
}

static void search_file(long file, void *search) {
    ElfW(Shdr) symbols, names;
    if (!find_tables(file, &symbols, &names))
        return;
    long file_bytes = mt_syscall(SYS_lseek, file, 0, SEEK_END);
    if (!lies_in_file(&symbols, file_bytes) || !lies_in_file(&names, file_bytes))
        return;
    uint64_t start = mt_page_start(symbols.sh_offset < names.sh_offset ? symbols.sh_offset : names.sh_offset);
    size_t bytes = (uint64_t)file_bytes - start;
    char *mapped = mt_map_own(bytes, PROT_READ, (int)file, start);
    if (!mapped)
        return;
    const char *text = mapped + (names.sh_offset - start);
    if (!text[names.sh_size - 1])
        search_symbols(search, (const void *)(mapped + (symbols.sh_offset - start)),
                       symbols.sh_size / sizeof(ElfW(Sym)), text, names.sh_size);
    mt_unmap(mapped, bytes);
}

static bool search_module(struct search search) {
    uintptr_t start = mt_range_of(search.module).start;
    if (!mt_load(&mt_may_be_sandboxed) && mt_readable(start))
        mt_with_module_file(search.module, start, search_file, &search);
    return search.found;
}

void mt_find_in_file(const struct link_map *module, struct mt_wanted_symbol *wanted, size_t count) {
    search_module((struct search){module, wanted, count, 0, false});
}

bool mt_file_has_variable(const struct link_map *module, struct mt_wanted_symbol *wanted, size_t count,
                          size_t min_bytes) {
    return search_module((struct search){module, wanted, count, min_bytes, false});
}
