// Asks for memory that it hardly touches: one mapping of COUNT GiB, or COUNT buffers of 16 MiB, one after another.
// usage: untouched mapping|buffers COUNT
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

// A process with no live block needs no scan.
void *volatile kept;

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    size_t count = strtoul(argv[2], NULL, 10);
    kept = malloc(8);
    if (!strcmp(argv[1], "mapping")) {
        int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
        return count && mmap(NULL, count << 30, PROT_READ | PROT_WRITE, flags, -1, 0) == MAP_FAILED;
    }
    for (size_t i = 0; i < count; i++) {
        volatile char *buffer = malloc(16 << 20);
        *buffer = 1;
        free((void *)buffer);
    }
    return 0;
}
