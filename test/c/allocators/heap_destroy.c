// Has mimalloc's heaps. With an argument, it frees a heap's blocks all at once.
#include <mimalloc.h>

#include "../trees/common.h"

int main(int argc, char **argv) {
    (void)argv;
    mi_heap_t *heap = mi_heap_new();
    sink = mi_heap_malloc(heap, 100);
    if (argc > 1)
        mi_heap_destroy(heap);
    else
        mi_free(sink);
    sink = NULL;
    return 0;
}
