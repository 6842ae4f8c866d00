// A linked library provides only the four classic functions, from a pool. libc's malloc_usable_size knows nothing of
// its blocks.
// cflags: -O1 -g -fno-builtin
// plugin: yes
// linked: yes
// never busy: its allocator reuses nothing
// expect: none
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef PLUGIN
static _Alignas(16) char pool[1 << 20];
static size_t used = 16;

static void *take(size_t size)
{
    char *block = pool + used;
    used += (size + 31) & ~(size_t)15;
    return used < sizeof pool ? block : NULL;
}

void *malloc(size_t size) { return take(size); }
void *calloc(size_t count, size_t size) { return take(count * size); }
void free(void *block) { (void)block; }

void *realloc(void *old, size_t size)
{
    void *block = take(size);
    return old && block ? memmove(block, old, size) : block;
}
#else
int main(void)
{
    char *text = realloc(strdup("ok"), 100);
    puts(text);
    free(text);
    return 0;
}
#endif
