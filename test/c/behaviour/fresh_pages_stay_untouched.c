// Buffers that are allocated and never used cost a program no memory.
// expect: none
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 2000, SIZE = 100000 };
static void *volatile buffers[COUNT];

int main(void)
{
    for (int i = 0; i < COUNT; i++)
        buffers[i] = malloc(SIZE);
    long resident_pages = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || fscanf(file, "%*d %ld", &resident_pages) != 1)
        return 1;
    fclose(file);
    puts(resident_pages * 4096 < COUNT * SIZE / 5 ? "ok" : "the buffers became resident");
    return 0;
}
