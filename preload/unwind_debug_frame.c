#include "unwind_debug_frame.h"

#include <string.h>

#include "libc_file.h"
#include "sys_sandbox.h"
#include "unwind_pages.h"

/* Modules beyond this many get no table. */
enum { MAX_TABLES = 256, MAX_SECTION_BYTES = 256 << 20 };

/* One mapping, which holds this header, the index and then the section. */
struct copy {
    struct mt_debug_frame table;
    size_t bytes;
};

/* A copy is complete before it is published here, so no thread waits for another. Two that race may both publish one.
 */
static struct slot {
    uintptr_t module_start;
    /* A module that no recorded stack has passed through is unloaded unnoticed, and another may take its place. */
    uint64_t module_hash;
    struct copy *copy;
} slots[MAX_TABLES] MT_LARGE;

static bool find_section(long file, ElfW(Shdr) * section) {
    static const char wanted[] = ".debug_frame";
    ElfW(Ehdr) header;
    ElfW(Shdr) names;
    if (!mt_read_at(file, 0, &header, sizeof header) ||
        !mt_read_at(file, header.e_shoff + header.e_shstrndx * sizeof names, &names, sizeof names))
        return false;
    /* The sections that are not loaded come last. */
    for (size_t i = header.e_shnum; i-- > 0;) {
        char name[sizeof wanted];
        if (!mt_read_at(file, header.e_shoff + i * sizeof *section, section, sizeof *section))
            return false;
        if (section->sh_type == SHT_PROGBITS && !(section->sh_flags & (SHF_ALLOC | SHF_COMPRESSED)) &&
            mt_read_at(file, names.sh_offset + section->sh_name, name, sizeof name) &&
            memcmp(name, wanted, sizeof name) == 0)
            return section->sh_size <= MAX_SECTION_BYTES;
    }
    return false;
}

/* The table of a module that has none to read. */
static struct copy no_table;

struct loading {
    const struct mt_module *module;
    struct copy *copy;
};

static void copy_section(long file, void *argument) {
    struct loading *loading = argument;
    const struct mt_module *module = loading->module;
    ElfW(Shdr) section;
    if (!find_section(file, &section))
        return;
    size_t before = sizeof(struct copy) + mt_max_functions(section.sh_size) * sizeof(struct mt_indexed_function);
    size_t bytes = before + section.sh_size;
    struct copy *copy = mt_map_private(bytes);
    if (!copy)
        return;
    uintptr_t start = (uintptr_t)copy + before;
    *copy = (struct copy){{{start, start + section.sh_size}, module->range, module->map->l_addr, (void *)(copy + 1), 0},
                          bytes};
    if (mt_read_at(file, section.sh_offset, (void *)start, section.sh_size))
        mt_index_debug_frame(&copy->table);
    loading->copy = copy;
}

static struct copy *load(const struct mt_module *module) {
    struct loading loading = {module, &no_table};
    mt_with_module_file(module->map, module->range.start, copy_section, &loading);
    return loading.copy;
}

static uint64_t hash_of(const struct mt_module *module) {
    uint64_t hash = 0;
    for (size_t i = 0; i < MT_IDENTIFYING_BYTES / sizeof hash; i++)
        hash = (hash ^ hash >> 32 ^ ((const uint64_t *)module->range.start)[i]) * 0x9e3779b97f4a7c15ULL;
    return hash;
}

const struct mt_debug_frame *mt_debug_frame_of(const struct mt_module *module) {
    if (!mt_module_has(module->range, module->range.start, MT_IDENTIFYING_BYTES))
        return &no_table.table;
    uint64_t hash = hash_of(module);
    for (struct slot *slot = slots; slot < slots + MAX_TABLES; slot++) {
        struct copy *copy = mt_load(&slot->module_start) == module->range.start ? mt_load(&slot->copy) : NULL;
        if (copy && slot->module_hash == hash)
            return &copy->table;
    }
    for (struct slot *slot = slots; slot < slots + MAX_TABLES && !mt_load(&mt_may_be_sandboxed); slot++) {
        uintptr_t none = 0;
        if (mt_load(&slot->module_start) || !mt_cas(&slot->module_start, &none, module->range.start))
            continue;
        struct copy *copy = load(module);
        slot->module_hash = hash;
        mt_store(&slot->copy, copy);
        return &copy->table;
    }
    return &no_table.table;
}

void mt_forget_debug_frames(struct mt_range range) {
    for (struct slot *slot = slots; slot < slots + MAX_TABLES; slot++) {
        if (!mt_within(range, mt_load(&slot->module_start)))
            continue;
        struct copy *copy = mt_swap(&slot->copy, NULL);
        if (copy && copy != &no_table)
            mt_unmap(copy, copy->bytes);
        mt_store(&slot->module_start, 0);
    }
}
