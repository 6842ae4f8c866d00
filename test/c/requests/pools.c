/* Describes a pool to Valgrind. The first argument says where its memory comes from, and the second what happens. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <valgrind/memcheck.h>

enum { SLAB_BYTES = 4096 };

static char *slab, pool, other_pool;
static void *kept[2];
static const char *way;

static int is(const char *name) {
    return strcmp(way, name) == 0;
}

static void **chunk(int offset, int bytes) {
    VALGRIND_MEMPOOL_ALLOC(&pool, slab + offset, bytes);
    return memset(slab + offset, 0, bytes);
}

static void **block(int offset, int bytes) {
    VALGRIND_MALLOCLIKE_BLOCK(slab + offset, bytes, 0, 0);
    return memset(slab + offset, 0, bytes);
}

static void use_pool(void) {
    void **first = chunk(64, 16), **second = chunk(128, 40);
    chunk(256, 100);
    if (is("keep"))
        kept[0] = first, kept[1] = second + 1;
    if (is("link") || is("free"))
        *first = second, *second = malloc(1000);
    if (is("free") || is("reuse") || is("free-twice"))
        VALGRIND_MEMPOOL_FREE(&pool, first);
    if (is("free-twice"))
        VALGRIND_MEMPOOL_FREE(&pool, first);
    if (is("reuse"))
        kept[0] = chunk(64, 8), *first = second;
    if (is("trim"))
        VALGRIND_MEMPOOL_TRIM(&pool, slab + 100, 100);
    if (is("change"))
        VALGRIND_MEMPOOL_CHANGE(&pool, second, slab + 512, 77);
    if (is("move")) {
        VALGRIND_MOVE_MEMPOOL(&pool, &other_pool);
        VALGRIND_MEMPOOL_FREE(&other_pool, second);
    }
    if (is("destroy"))
        VALGRIND_DESTROY_MEMPOOL(&pool);
    if (is("no-pool"))
        VALGRIND_MEMPOOL_FREE(&other_pool, second);
    if (is("lose-slab"))
        slab = NULL;
}

static void use_blocks(void) {
    void **first = block(1024, 24);
    block(2048, 300);
    if (is("resize"))
        VALGRIND_RESIZEINPLACE_BLOCK(first, 24, 50, 0);
    if (is("resize-wrongly"))
        VALGRIND_RESIZEINPLACE_BLOCK(first, 25, 50, 0);
    if (is("free") || is("free-twice"))
        VALGRIND_FREELIKE_BLOCK(first, 0);
    if (is("free-twice"))
        VALGRIND_FREELIKE_BLOCK(first, 0);
}

static void use_metapool(int flags) {
    VALGRIND_CREATE_MEMPOOL_EXT(&pool, 0, 0, flags);
    chunk(1024, 2048);
    block(1024 + 64, 24);
    block(1024 + 128, 32);
    VALGRIND_MEMPOOL_FREE(&pool, slab + 1024);
}

/* GObject frees its memory first, and says so afterwards. */
static void free_late(void) {
    char *volatile memory = malloc(64);
    VALGRIND_MALLOCLIKE_BLOCK(memory + 16, 16, 0, 1);
    VALGRIND_MALLOCLIKE_BLOCK(memory + 32, 16, 0, 1);
    free(memory);
    VALGRIND_FREELIKE_BLOCK(memory + 32, 0);
    VALGRIND_FREELIKE_BLOCK(memory + 16, 0);
}

static void use_in_child(void) {
    kept[0] = chunk(64, 16);
    if (fork() == 0) {
        VALGRIND_MEMPOOL_FREE(&pool, kept[0]);
        chunk(128, 40);
        return;
    }
    wait(NULL);
}

int main(int argc, char **argv) {
    if (argc != 3)
        return 2;
    way = argv[2];
    slab = strcmp(argv[1], "heap") == 0
               ? malloc(SLAB_BYTES)
               : mmap(NULL, SLAB_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (is("metapool") || is("auto-free")) {
        use_metapool(VALGRIND_MEMPOOL_METAPOOL | (is("auto-free") ? VALGRIND_MEMPOOL_AUTO_FREE : 0));
    } else if (is("free-late")) {
        free_late();
    } else if (is("fork")) {
        VALGRIND_CREATE_MEMPOOL(&pool, 0, 0);
        use_in_child();
    } else {
        VALGRIND_CREATE_MEMPOOL(&pool, 0, 0);
        use_blocks();
        use_pool();
    }
    printf("exists %u %u\n", VALGRIND_MEMPOOL_EXISTS(&pool), VALGRIND_MEMPOOL_EXISTS(&other_pool));
    return 0;
}
