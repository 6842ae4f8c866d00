// A block whose page is inaccessible holds another, and so does the far end of a huge block that is barely touched.
// expect: definite 350 1 in main
#include <stdlib.h>
#include <sys/mman.h>

static void *volatile *volatile guarded, *volatile *volatile sparse;
static void *volatile sink;

int main(void)
{
    const size_t slots = 1 << 27;
    guarded = aligned_alloc(4096, 4096);
    guarded[9] = malloc(351);
    sparse = malloc(slots * sizeof(void *));
    sparse[slots - 1] = malloc(352);
    sink = malloc(350);
    sink = NULL;
    return mprotect((void *)guarded, 4096, PROT_NONE);
}
