// One coroutine starts another by a bare switch of stacks, so a walk from the second leads into the first. The first's
// stack is then unmapped, and the second allocates again.
// cflags: -O0 -g
// expect: none
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { STACK = 1 << 16 };
static char *stacks;
static void *in_coroutine[5], *in_main[5];

static void run_on(char *top, void (*body)(void))
{
    __asm__ volatile("mov %0, %%rsp; call *%1" : : "r"(top), "r"(body) : "memory");
}

static void go_to(void **place) { __builtin_longjmp(place, 1); }

static void second(void)
{
    for (;;) {
        void *volatile block = malloc(10);
        free(block);
        if (!__builtin_setjmp(in_coroutine))
            go_to(in_main);
    }
}

static void first(void) { run_on(stacks + STACK, second); }

int main(void)
{
    stacks = mmap(NULL, 2 * STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!__builtin_setjmp(in_main))
        run_on(stacks + 2 * STACK, first);
    munmap(stacks + STACK, STACK);
    if (!__builtin_setjmp(in_main))
        go_to(in_coroutine);
    return puts("ok") < 0;
}
