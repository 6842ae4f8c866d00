// Loses a block, and prints its environment as each way of reading that shows it.
#define _GNU_SOURCE
#include <elf.h>
#include <fcntl.h>

#include "common.h"

LOSER(lose_in_leaf, 70)

static void show(const char *title, char **variables) {
    for (; *variables; variables++)
        printf("%s %s\n", title, *variables);
}

__attribute__((constructor)) static void construct(void) {
    show("constructor", environ);
}

int main(int argc, char **argv, char **variables) {
    lose_in_leaf();
    show("main", variables);
    printf("getenv %s\n", getenv("LD_PRELOAD") ? getenv("LD_PRELOAD") : "-");

    // Some runtimes look for the auxiliary vector after the variables.
    char **end = argv + argc + 1;
    while (*end)
        end++;
    for (const unsigned long *pair = (const unsigned long *)(end + 1); pair[0] != AT_NULL; pair += 2)
        if (pair[0] == AT_PAGESZ)
            printf("page %lu\n", pair[1]);

    static char text[1 << 16];
    ssize_t length = read(open("/proc/self/environ", O_RDONLY), text, sizeof text - 1);
    for (ssize_t at = 0; at < length; at += (ssize_t)strlen(text + at) + 1)
        if (text[at])
            printf("proc %s\n", text + at);
    return 0;
}
