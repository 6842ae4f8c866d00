// Usage: prologues IMAGE INDEX FROM TO, with IMAGE and INDEX as for unwind.c. For each return address between FROM and
// TO, it compares what the library makes of the function's code with what .eh_frame says. It prints how many frame
// pointers were rightly found, how many were missed, and how many were claimed wrongly.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../../../preload/arch_code.h"
#include "../../../preload/unwind_cfi.h"

enum { MAX_FUNCTION_BYTES = 64 << 10, DIRECT_CALL = 0xe8, CALL_BYTES = 5 };

// Other bytes may look like a call, but few of them lead to code.
static bool follows_direct_call(uintptr_t address, struct mt_range code) {
    int32_t distance;
    __builtin_memcpy(&distance, (const char *)address - sizeof distance, sizeof distance);
    return *((const uint8_t *)address - CALL_BYTES) == DIRECT_CALL && mt_within(code, address + (uintptr_t)distance);
}

static bool agrees(const struct mt_row *row, struct mt_frame_setup setup) {
    int offset = setup.realigned_depth ? -setup.realigned_depth : (int)sizeof(struct mt_frame_link);
    return row->cfa_register == MT_FP && row->cfa_indirect == (setup.realigned_depth != 0) && row->cfa_offset == offset;
}

int main(int argc, char **argv) {
    int file = argc == 5 ? open(argv[1], O_RDONLY) : -1;
    size_t bytes = (size_t)lseek(file, 0, SEEK_END), found = 0, missed = 0, wrong = 0;
    const uint8_t *image = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, file, 0);
    if (image == MAP_FAILED)
        return 1;
    struct mt_range module = {(uintptr_t)image, (uintptr_t)image + bytes};
    struct mt_range code = {module.start + atol(argv[3]), module.start + atol(argv[4])};
    for (uintptr_t address = code.start + CALL_BYTES; address < code.end; address++) {
        struct mt_row row;
        struct mt_frame_setup setup;
        if (!follows_direct_call(address, code) ||
            mt_find_row(module, image + atol(argv[2]), address - 1, &row) != MT_ROW_FOUND)
            continue;
        uintptr_t lowest = address - module.start > MAX_FUNCTION_BYTES ? address - MAX_FUNCTION_BYTES : module.start;
        if (!mt_follows_call(address))
            return 2;
        if (!mt_find_frame_setup(lowest, address, &setup))
            missed += row.cfa_register == MT_FP;
        else if (agrees(&row, setup))
            found++;
        else
            wrong++, fprintf(stderr, "wrong at %#lx\n", address - module.start);
    }
    printf("%zu %zu %zu\n", found, missed, wrong);
    return 0;
}
