// A parser's kind of work that loses four blocks early on, each in another way, so that --explain follows all four to
// the end. usage: four_leaks [RECORDS]
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BUCKETS = 1 << 16, LOST_AT = 1000 };

struct record {
    char *key, *note;
    struct record *next;
};

static struct record *table[BUCKETS];
char *title;

__attribute__((noinline)) static size_t hash(const char *key) {
    size_t sum = 0;
    while (*key) sum = sum * 31 + (unsigned char)*key++;
    return sum % BUCKETS;
}

__attribute__((noinline)) static char *describe(long number) {
    char text[64];
    snprintf(text, sizeof text, "record %ld of %x", number, (unsigned)number * 2654435761u);
    return strdup(text);
}

__attribute__((noinline)) static void drop(struct record *record, int forgets_note) {
    free(record->key);
    if (!forgets_note) free(record->note);
    free(record);
}

__attribute__((noinline)) static int check(long number) {
    char *text = describe(number);
    if (hash(text) < BUCKETS && number == LOST_AT) return 1;
    free(text);
    return 0;
}

int main(int argc, char **argv) {
    long records = argc > 1 ? atol(argv[1]) : 1000000, failures = 0;
    for (long i = 0; i < records; i++) {
        struct record *record = calloc(1, sizeof *record);
        record->key = describe(i);
        record->note = describe(-i);
        struct record **slot = &table[hash(record->key)];
        if (*slot) drop(*slot, 0);
        *slot = record;
        failures += check(i);
        if (i != LOST_AT) continue;
        *slot = NULL;
        drop(record, 1);
        title = describe(i);
        failures += hash(title) == 0;
        title = NULL;
        describe(i);
    }
    for (size_t i = 0; i < BUCKETS; i++)
        if (table[i]) drop(table[i], 0);
    return failures == 0;
}
