// What a test of the young table needs to get the table opened, and to see it.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// This fills the ring several times over, so the collector has opened the table by the end.
static inline void become_busy(void) {
    for (int i = 0; i < 60000; i++) {
        void *volatile block = malloc(40);
        free(block);
    }
}

struct table {
    char *start;
    size_t bytes, resident_kib;
};

// The table is the only large mapping of memtrack's shared memory. Its size is 0 if there is none.
static inline struct table find_table(void) {
    struct table table = {0, 0, 0};
    FILE *maps = fopen("/proc/self/smaps", "r");
    for (char line[512]; fgets(line, sizeof line, maps);) {
        unsigned long start, end;
        if (table.bytes && sscanf(line, "Rss: %zu", &table.resident_kib) == 1)
            break;
        if (strstr(line, "memtrack-rings") && sscanf(line, "%lx-%lx", &start, &end) == 2 && end - start > 8 << 20)
            table = (struct table){(char *)start, end - start, 0};
    }
    fclose(maps);
    return table;
}
