// Keeps its only pointers in the spare bytes of mimalloc's blocks, while libc provides malloc. The word before each
// block looks like the header of a small chunk of libc's.
#include <stdbool.h>

#include "../trees/common.h"

void *mi_malloc(size_t size);
size_t mi_usable_size(const void *block);
bool mi_is_in_heap_region(const void *block);

static void **volatile holders[64];

int main(void) {
    for (int i = 0; i < 64; i++) {
        void **holder = holders[i] = mi_malloc(65);
        CHECK(mi_usable_size(holder) >= 80);
        holder[8] = malloc(55);
        holder[9] = (void *)32;
        CHECK(!mi_is_in_heap_region(holder[8]));
    }
    return 0;
}
