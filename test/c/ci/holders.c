/* A lost block holds two others. With an argument, a second lost block holds one of those too. */
#include "lose.h"

SEPARATE void *make_child(size_t bytes) {
    return calloc(1, bytes);
}

SEPARATE void vendor_parent(void *shared) {
    void **parent = calloc(1, 100);
    parent[0] = make_child(10);
    parent[1] = shared;
}

SEPARATE void our_parent(void *shared) {
    void **parent = calloc(1, 200);
    parent[0] = shared;
}

SEPARATE void build(int both) {
    void *shared = make_child(1);
    vendor_parent(shared);
    if (both)
        our_parent(shared);
}

int main(int argc, char **argv) {
    (void)argv;
    build(argc > 1);
    scrub();
    return 0;
}
