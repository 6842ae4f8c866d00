// A coroutine's stack is an array of main's, so when it exits, the live frame that resumed it lies below its stack
// pointer. The block in that frame is still held.
// expect: none
#include <stdlib.h>
#include <ucontext.h>

static ucontext_t scheduler, coroutine;

static void leave(void)
{
    exit(0);
}

__attribute__((noinline)) static void resume(void)
{
    void *volatile held = malloc(360);
    swapcontext(&scheduler, &coroutine);
    free(held);
}

int main(void)
{
    char stack[1 << 16];
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&coroutine, leave, 0);
    resume();
    return 1;
}
