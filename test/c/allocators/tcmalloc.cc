// Calls tcmalloc by its own names, and mixes them with the standard ones.
#include <gperftools/tcmalloc.h>

#include "../trees/common.h"

extern "C" void cfree(void *), __libc_free(void *);

static void *volatile *volatile kept;

__attribute__((noinline)) static void lose_malloc() {
    sink = tc_malloc(101);
    sink = nullptr;
}

__attribute__((noinline)) static void lose_realloc() {
    sink = tc_realloc(malloc(10), 5000);
    sink = nullptr;
}

__attribute__((noinline)) static void lose_new() {
    sink = tc_newarray_aligned(128, std::align_val_t(64));
    sink = nullptr;
}

int main() {
    kept = static_cast<void **>(tc_calloc(1, sizeof *kept));
    *kept = malloc(20);
    free(sink = tc_memalign(64, 30));
    tc_free(sink = malloc(40));
    tc_free_sized(sink = malloc(50), 50);
    tc_delete_sized(sink = operator new(60), 60);
    operator delete(sink = tc_new(70));
    cfree(sink = malloc(80));
    __libc_free(sink = malloc(90));
    CHECK(!tc_realloc(sink = malloc(100), 0));
    lose_malloc();
    lose_realloc();
    lose_new();
    return 0;
}
