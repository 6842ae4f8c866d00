// Usage: unwind IMAGE INDEX, where IMAGE holds a module's segments at their addresses, and INDEX is the address of its
// .eh_frame_hdr. For each address on standard input, it unwinds one made-up frame by the library's CFI reader, and
// prints the caller's stack pointer, return address and frame pointer, or else why it cannot.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../../../preload/unwind_cfi.h"

// cfi_test.go makes up the same registers and memory.
static uintptr_t register_value(int column) {
    return (uintptr_t)(column + 1) << 32;
}

static uintptr_t load(uintptr_t address) {
    return address * 3 + 1;
}

static uintptr_t restore(const struct mt_row *row, uintptr_t cfa, int column) {
    if (row->saving[column] == MT_UNCHANGED)
        return register_value(column);
    return load((row->saving[column] == MT_AT_CFA ? cfa : register_value(MT_FP)) + (uintptr_t)row->offset[column]);
}

static bool is_supported(const struct mt_row *row) {
    return row->saving[MT_RETURN] == MT_AT_CFA && row->saving[MT_FP] != MT_UNSUPPORTED &&
           row->saving[MT_FP] != MT_UNDEFINED && row->saving[MT_SP] == MT_UNCHANGED;
}

int main(int argc, char **argv) {
    int file = argc == 3 ? open(argv[1], O_RDONLY) : -1;
    size_t bytes = (size_t)lseek(file, 0, SEEK_END);
    const uint8_t *image = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, file, 0);
    if (image == MAP_FAILED)
        return 1;
    struct mt_range module = {(uintptr_t)image, (uintptr_t)image + bytes};
    for (uintptr_t address; scanf("%lu", &address) == 1;) {
        struct mt_row row;
        if (mt_find_row(module, image + atol(argv[2]), module.start + address, &row) != MT_ROW_FOUND) {
            puts("none");
        } else if (row.is_signal_frame) {
            puts("signal");
        } else if (row.saving[MT_RETURN] == MT_UNDEFINED) {
            puts("outermost");
        } else if (!is_supported(&row)) {
            puts("unsupported");
        } else {
            uintptr_t cfa = register_value(row.cfa_register) + (uintptr_t)row.cfa_offset;
            cfa = row.cfa_indirect ? load(cfa) : cfa;
            printf("%lx %lx %lx\n", cfa, restore(&row, cfa, MT_RETURN), restore(&row, cfa, MT_FP));
        }
    }
    return 0;
}
