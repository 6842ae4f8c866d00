/* What the programs of the inventory tests share. They print without stdio's buffer, which would be a block. */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MIB = 1 << 20 };

static inline void say(const char *name, size_t value) {
    char line[64];
    if (write(1, line, (size_t)snprintf(line, sizeof line, "%s %zu\n", name, value)) < 0)
        abort();
}

/* Gives glibc's own figures. mallinfo2 came with 2.33, and these heaps are small enough for mallinfo. */
static inline void say_mallinfo(void) {
#if __GLIBC_PREREQ(2, 33)
    struct mallinfo2 info = mallinfo2();
#else
    struct mallinfo info = mallinfo();
#endif
    /* Mappings are whole pages, but glibc 2.43 counts 16 bytes too many each time that it resizes one. */
    say("system", info.arena + info.hblkhd / 4096 * 4096);
    say("free", info.fordblks);
    say("fast", info.fsmblks);
}
