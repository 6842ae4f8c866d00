// The part of a suspended coroutine's stack below its stack pointer is no root, wherever the stack lies. The rest is.
// Nor are the registers roots that swapcontext saves but its caller cannot use. Those of a coroutine that has not
// started are, since they are its arguments.
// cflags: -O1 -g -Wl,-z,now
// expect: definite 126 3 in lose
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { STACK_SIZE = 64 << 10 };

static ucontext_t scheduler, in_data, unstarted, *volatile in_heap[2], *current;
static char static_stack[STACK_SIZE], unused_stack[STACK_SIZE];

__attribute__((noinline)) static void lose(void)
{
    void *volatile frame[256];
    frame[0] = malloc(42);
    __asm__ volatile("mov %0, %%r9" : : "m"(frame[0]) : "r9");
}

static void body(void)
{
    void *volatile held = malloc(180);
    lose();
    swapcontext(current, &scheduler);
    free(held);
}

static void start(ucontext_t *context, void *stack)
{
    getcontext(context);
    context->uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_SIZE};
    context->uc_link = &scheduler;
    makecontext(context, body, 0);
    current = context;
    swapcontext(&scheduler, context);
}

int main(void)
{
    start(&in_data, static_stack);
    start(in_heap[0] = malloc(sizeof(ucontext_t)), malloc(STACK_SIZE));
    start(in_heap[1] = malloc(sizeof(ucontext_t)),
          mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    getcontext(&unstarted);
    unstarted.uc_stack = (stack_t){.ss_sp = unused_stack, .ss_size = STACK_SIZE};
    makecontext(&unstarted, body, 3, 0L, 0L, malloc(181));
    return 0;
}
