// A short unit test in C: it fills a search tree with formatted keys, checks their order, and frees them.
// usage: test_tree CASE
#define _GNU_SOURCE
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *previous = "";
static int visited;

static int compare(const void *a, const void *b) {
    return strcmp(a, b);
}

static void visit(const void *node, VISIT when, int depth) {
    (void)depth;
    if (when != postorder && when != leaf) return;
    const char *key = *(char *const *)node;
    visited += strcmp(previous, key) < 0;
    previous = key;
}

int main(int argc, char **argv) {
    int keys = 200 * (argc > 1 ? atoi(argv[1]) : 1);
    void *root = NULL;
    for (int i = 0; i < keys; i++) {
        char *key;
        if (asprintf(&key, "%d-%d", i * 7919 % 1009, i) < 0 || !tsearch(key, &root, compare)) return 1;
    }
    twalk(root, visit);
    tdestroy(root, free);
    printf("%d of %d keys are in order\n", visited, keys);
    return visited != keys;
}
