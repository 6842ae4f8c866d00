// Runs, between two traps, some of everything that compilers and libc do with memory.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COUNT = 24 };

struct item {
    short key;
    unsigned char flags;
    double weight;
    struct item *next;
    char name[40];
};

static struct item *buckets[7];
static __thread long visits;
static long matrix[8][8];

static int by_key(const void *a, const void *b) { return (*(struct item *const *)a)->key - (*(struct item *const *)b)->key; }

static __attribute__((noinline)) long depth(const struct item *item) { return item ? 1 + depth(item->next) + item->flags : visits++; }

static __attribute__((noinline)) void adjust(struct item *item, int how) {
    switch (how % 6) {
    case 0: item->flags ^= 0x81; break;
    case 1: item->weight *= item->key; break;
    case 2: item->name[item->key & 15] = (char)how; break;
    case 3: __atomic_fetch_add(&matrix[how & 7][item->key & 7], how, __ATOMIC_SEQ_CST); break;
    case 4: item->key = (short)(item->key < 0 ? -item->key : item->key / 3); break;
    default: memmove(item->name + 1, item->name, (size_t)how);
    }
}

int main(int argc, char **argv) {
    struct item *items[COUNT];
    __asm__ volatile("int3");
    for (int i = 0; i < COUNT; i++) {
        struct item *item = items[i] = calloc(1, sizeof *item);
        item->key = (short)(i * 7919 % 101 - 50 * argc);
        snprintf(item->name, sizeof item->name, "%d of %.8s", item->key, argv[0]);
        item->next = buckets[strlen(item->name) % 7];
        buckets[strlen(item->name) % 7] = item;
        adjust(item, i);
    }
    qsort(items, COUNT, sizeof *items, by_key);
    for (int i = 0; i < 8; i++)
        for (int j = 7; j >= 0; j--)
            matrix[i][j] += matrix[j][i] * depth(buckets[(i + j) % 7]);
    for (int i = 0; i < COUNT; i++)
        free(items[i]);
    __asm__ volatile("int3");
    return (int)matrix[3][3];
}
