/* Built without debug info and linked into each test program. */
#define _GNU_SOURCE
#include <link.h>
#include <stdio.h>

static int first_base(struct dl_phdr_info *info, size_t size, void *base) {
    (void)size;
    *(ElfW(Addr) *)base = info->dlpi_addr;
    return 1;
}

/* Prints label and the ELF address of the call that got here. */
__attribute__((noinline)) void probe(const char *label) {
    ElfW(Addr) base = 0;
    dl_iterate_phdr(first_base, &base);
    printf("%s %lu\n", label, (unsigned long)__builtin_return_address(0) - 1 - base);
}
