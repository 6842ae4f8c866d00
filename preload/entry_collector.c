/* The library's entry point when the loader runs it as a program. dormant.ld keeps the Go runtime's constructor out
 * of .init_array, so this is the only place where that runtime ever starts. */
#include <sys/mman.h>

#include "libc_modules.h"

int memtrack_collect(void);

typedef void constructor(int, char **, char **);
MT_EXTERN constructor *__go_init_start[], *__go_init_end[];
/* The Go half's constants that need relocations; see layout.ld. */
MT_EXTERN char __go_relro_start[], __go_relro_end[];

/* The part of the relocation table that the loader has skipped. defer/main.go fills this in after the link. */
__attribute__((section(".data"))) volatile struct mt_range mt_deferred_relocations;

static void relocate_go(void) {
    const struct link_map *self = mt_this_library();
    const ElfW(Rela) *end = (const void *)(self->l_addr + mt_deferred_relocations.end);
    for (const ElfW(Rela) *entry = (const void *)(self->l_addr + mt_deferred_relocations.start); entry < end; entry++)
        *(uintptr_t *)(self->l_addr + entry->r_offset) = self->l_addr + (uintptr_t)entry->r_addend;
    mt_syscall(SYS_mprotect, __go_relro_start, __go_relro_end - __go_relro_start, PROT_READ);
}

__attribute__((used)) static int collector_main(int argc, char **argv, char **envp) {
    relocate_go();
    for (constructor **start = __go_init_start; start < __go_init_end; start++)
        (*start)(argc, argv, envp);
    return memtrack_collect();
}

MT_DEFINE_ENTRY(mt_entry, collector_main);
