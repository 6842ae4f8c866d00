// Each coroutine has saved a context near the top of its stack, and has since gone deeper. What its deeper frames hold
// is reachable, however it was suspended there. So is data in the old stack of a coroutine that has ended.
// cflags: -O1 -g -U_FORTIFY_SOURCE
// expect: none
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <ucontext.h>

enum { STACK_SIZE = 128 << 10 };
enum way { SWAP, JUMP, GET_AND_SET, SIGNAL, WAYS };

static ucontext_t scheduler, first[WAYS + 1], old[WAYS + 1], deep[WAYS];
static jmp_buf jump;
static char stacks[WAYS + 1][STACK_SIZE], signal_stack[STACK_SIZE];
static enum way way;

static void leave(int number)
{
    exit(0);
}

__attribute__((noinline)) static void hold_and_suspend(void)
{
    void *volatile frame[512];
    frame[0] = malloc(100 + way);
    if (way == SWAP)
        swapcontext(&deep[way], &scheduler);
    else if (way == JUMP)
        _setjmp(jump);
    else if (way == GET_AND_SET)
        getcontext(&deep[way]);
    else
        raise(SIGUSR1);
    setcontext(&scheduler);
    free(frame[0]);
}

// The old context still looks current afterwards, because the next call's frame leaves its return address unwritten.
__attribute__((noinline)) static void yield(void)
{
    volatile char frame[1024];
    frame[0] = 0;
    swapcontext(&old[way], &scheduler);
    frame[0] = 1;
}

static void body(void)
{
    yield();
    if (way != WAYS)
        hold_and_suspend();
}

static void run(enum way how)
{
    way = how;
    getcontext(&first[way]);
    first[way].uc_stack = (stack_t){.ss_sp = stacks[way], .ss_size = STACK_SIZE};
    first[way].uc_link = &scheduler;
    makecontext(&first[way], body, 0);
    swapcontext(&scheduler, &first[way]);
    swapcontext(&scheduler, &old[way]);
}

__attribute__((noinline)) static void reuse(void)
{
    ((void *volatile *)stacks[WAYS])[1000] = malloc(99);
}

int main(void)
{
    sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = STACK_SIZE}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = leave, .sa_flags = SA_ONSTACK}, NULL);
    run(WAYS);
    reuse();
    for (enum way how = SWAP; how < WAYS; how++)
        run(how);
    return 1;
}
