/* The program of docs/why.md. Its cache is never trimmed, and it loses two peers that point to each other.
 * With an argument it waits at the end, for `collect why`. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SLOTS = 64, REQUESTS = 90000 };

struct entry {
    struct entry *next;
    long key;
    char value[48];
};

struct table {
    struct entry *slots[SLOTS];
};

struct peer {
    struct peer *other;
    char *name;
};

struct {
    long hits, misses;
    struct table *table;
} cache;

char *banner;

static struct table *table_new(void) {
    struct table *table = calloc(1, sizeof *table);
    if (!table)
        abort();
    return table;
}

static struct entry *entry_new(long key, struct entry *next) {
    struct entry *entry = malloc(sizeof *entry);
    if (!entry)
        abort();
    *entry = (struct entry){.next = next, .key = key};
    return entry;
}

static struct peer *peer_new(const char *name) {
    struct peer *peer = calloc(1, sizeof *peer);
    if (!peer)
        abort();
    peer->name = strdup(name);
    return peer;
}

static void greet(void) {
    struct peer *pair[2];
    for (int i = 0; i < 2; i++)
        pair[i] = peer_new(i ? "right" : "left");
    pair[0]->other = pair[1];
    pair[1]->other = pair[0];
}

int main(int argc, char **argv) {
    banner = strdup(argv[0]);
    greet();
    cache.table = table_new();
    for (long key = 0; key < REQUESTS; key++) {
        struct entry **slot = &cache.table->slots[key % SLOTS];
        *slot = entry_new(key, *slot);
        cache.misses++;
    }
    if (argc > 1) {
        printf("pid %d, an entry at %p\n", getpid(), (void *)cache.table->slots[3]->next->next);
        fflush(stdout);
        pause();
    }
    return 0;
}
