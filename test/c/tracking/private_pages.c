/* Prints how many KiB of the library's file, and of libc's first mapping, which holds its symbols, this process has had
 * to copy. */
#include <stdio.h>
#include <string.h>

int main(void) {
    long library = 0, libc = 0, other = 0, *sum = &other, kib;
    unsigned long offset;
    char line[4096];
    FILE *maps = fopen("/proc/self/smaps", "r");
    while (maps && fgets(line, sizeof line, maps)) {
        if (sscanf(line, "%*x-%*x %*s %lx", &offset) == 1)
            sum = strstr(line, "/libmemtrack.so") ? &library : strstr(line, "/libc.so") && !offset ? &libc : &other;
        else if (sscanf(line, "Anonymous: %ld", &kib) == 1)
            *sum += kib;
    }
    printf("%ld %ld\n", library, libc);
    return !maps || fclose(maps);
}
