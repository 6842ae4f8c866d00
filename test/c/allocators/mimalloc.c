// Calls mimalloc by its own names. With -DMIXED it mixes them with the standard ones, which works only if mimalloc
// provides malloc. It is also a plugin, which opener.c can run.
#include <mimalloc.h>
#include <stdint.h>

#include "../trees/common.h"

#define LOSE(name, call)                                                                                               \
    __attribute__((noinline)) static void name(void) {                                                                 \
        sink = call;                                                                                                   \
        CHECK(sink);                                                                                                   \
        sink = NULL;                                                                                                   \
    }

static void *with_posix_memalign(size_t size) {
    void *block;
    return mi_posix_memalign(&block, 64, size) == 0 ? block : NULL;
}

LOSE(lose_malloc, mi_malloc(101))
LOSE(lose_calloc, mi_calloc(2, 51))
LOSE(lose_aligned, mi_zalloc_aligned(103, 256))
LOSE(lose_realloc, mi_realloc(mi_malloc(8), 5000))
LOSE(lose_strdup, mi_strdup("seven.."))
LOSE(lose_new, mi_new_n(5, 21))
LOSE(lose_in_heap, mi_heap_recalloc_aligned_at(mi_heap_get_default(), NULL, 2, 53, 32, 8))

static void *volatile *volatile kept, *volatile *volatile kept_after_failure;
// The loader fills this in, so the call passes no PLT.
static void (*volatile release)(void *) = mi_free;
static volatile size_t too_large = SIZE_MAX / 2 + 1;

// A block that is recycled must not keep its old pointers, which would hide this leak.
__attribute__((noinline)) static void lose_behind_stale_pointer(void) {
    void *volatile *holder = mi_malloc(3000);
    holder[5] = malloc(107);
    mi_free((void *)holder);
    mi_collect(false);
    static void *volatile recycled[64] __attribute__((used));
    for (int i = 0; i < 64; i++)
        recycled[i] = mi_malloc(3000);
}

__attribute__((noinline)) static void free_everything(void) {
    char *text = mi_realloc(mi_strndup("contents", 7), 9000), buffer[4096];
    CHECK(is(text, "content"));
    CHECK(!mi_realloc(text, too_large) && is(text, "content"));
    CHECK(!mi_reallocf(text, too_large));
    release(mi_malloc_small(10));
    mi_free(mi_realloc(mi_malloc(10), 0));
    mi_free(mi_new_realloc(mi_new(10), 700));
    CHECK(is(mi_realpath("/", buffer), "/"));
    mi_free_size(mi_mallocn(3, 7), 21);
    mi_free_aligned(with_posix_memalign(30), 64);
    void *array = NULL;
    CHECK(mi_reallocarr(&array, 10, 10) == 0 && mi_reallocarr(&array, 100, 100) == 0);
    mi_free(array);
    char *zeroed = mi_rezalloc(mi_zalloc(10), 600);
    CHECK(zeroed[599] == 0);
    mi_free(zeroed);
    mi_heap_t *heap = mi_heap_new();
    void *survivor = mi_heap_malloc(heap, 50);
    mi_heap_delete(heap);
    mi_free(survivor);
#ifdef MIXED
    mi_free(mi_realpath("/", NULL));
    free(sink = mi_malloc(60));
    mi_free(sink = malloc(70));
    free(sink = mi_realloc(strdup("text"), 4000));
    sink = NULL;
#endif
}

void run(void) {
    free_everything();
    kept = mi_malloc(sizeof *kept);
    *kept = malloc(20);
    kept_after_failure = mi_malloc(sizeof *kept);
    *kept_after_failure = mi_malloc(20);
    CHECK(!mi_realloc((void *)kept_after_failure, too_large));
    lose_malloc();
    lose_calloc();
    lose_aligned();
    lose_realloc();
    lose_strdup();
    lose_new();
    lose_in_heap();
    lose_behind_stale_pointer();
}

int main(void) {
    run();
    return 0;
}
