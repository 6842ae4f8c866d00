/* Each scenario's first allocation is the one to fail, after which it crashes, or seems to. */
#define _GNU_SOURCE
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static char *volatile block, *volatile closed;
static volatile int zero;
static sigjmp_buf recovery;

static NOINLINE void fail(void) {
    block = malloc(24);
}

static NOINLINE void store(char *address) {
    *(volatile char *)address = 1;
}

static NOINLINE int recurse(int depth) {
    volatile char frame[200] = {1};
    return block ? 0 : recurse(depth + 1) + frame[depth % 200];
}

static void *overflow_thread(void *unused) {
    zero = recurse(0);
    return unused;
}

static NOINLINE void smash(size_t bytes) {
    char text[8];
    char *volatile start = text;
    memset(start, 'x', bytes);
    zero = !*start;
}

static NOINLINE void corrupt_heap(void) {
    char *volatile first = malloc(5000), *volatile second = malloc(5000);
    memset(first, 0xff, 5000 + 16 + zero);
    __asm__ volatile("" : : : "memory");
    free(second);
}

static void exits(int number) {
    _exit(number);
}

static void aborts(int number) {
    (void)number;
    abort();
}

static void jumps(int number) {
    (void)number;
    siglongjmp(recovery, 1);
}

static void raises_again(int number) {
    signal(number, SIG_DFL);
    raise(number);
}

static void steps_down(int number) {
    signal(number, SIG_DFL);
}

static void opens_page(int number, siginfo_t *information, void *context) {
    (void)number, (void)context;
    mprotect(information->si_addr, 1, PROT_READ | PROT_WRITE);
}

static char spare;

/* As a runtime does for a check of a pointer that it has left to the processor. */
static void repairs_pointer(int number, siginfo_t *information, void *context) {
    (void)number, (void)information;
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_RDI] = (greg_t)&spare;
}

static NOINLINE void probe(char *address) {
    if (!sigsetjmp(recovery, 1))
        store(address);
}

static void handle(void (*handler)(int, siginfo_t *, void *)) {
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO}, NULL);
}

static int has_signal_stack(void) {
    stack_t present;
    return sigaltstack(NULL, &present) != 0 || present.ss_sp || present.ss_size || present.ss_flags != SS_DISABLE;
}

int main(int count, char **arguments) {
#define IS(name) (strcmp(arguments[1], name) == 0)
    const char *names[] = {"exits", "aborts", "jumps", "raises-again", "steps-down"};
    void (*handlers[])(int) = {exits, aborts, jumps, raises_again, steps_down};
    for (int i = 0; count > 2 && i < 5; i++)
        if (strcmp(arguments[2], names[i]) == 0)
            signal(IS("divide") ? SIGFPE : IS("corrupt") ? SIGABRT : SIGSEGV, handlers[i]);
    closed = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (IS("probes"))
        probe(NULL);
    fail();
    if (sigsetjmp(recovery, 1))
        return 3;

    if (IS("null"))
        store(block + 8);
    if (IS("wild"))
        store(closed);
    if (IS("call"))
        ((void (*)(void))block)();
    if (IS("divide"))
        zero = count / zero;
    if (IS("illegal"))
        __builtin_trap();
    if (IS("trap"))
        __asm__ volatile("int3");
    if (IS("bus"))
        store(mmap(NULL, 1, PROT_WRITE, MAP_SHARED, memfd_create("empty", 0), 0));
    if (IS("raise"))
        raise(SIGSEGV);
    if (IS("blocked")) {
        sigset_t all;
        sigfillset(&all);
        sigprocmask(SIG_BLOCK, &all, NULL);
        zero = count / zero;
    }
    if (IS("overflow") && !has_signal_stack())
        zero = recurse(0);
    if (IS("overflow-thread")) {
        pthread_t thread;
        pthread_create(&thread, NULL, overflow_thread, NULL);
        pthread_join(thread, NULL);
    }
    if (IS("fork")) {
        if (fork() == 0)
            store(block);
        wait(NULL);
    }
    if (IS("smash"))
        smash(16 + zero);
    if (IS("fortify")) {
        char text[4];
        __builtin___strcpy_chk(text, arguments[1], sizeof text);
        puts(text);
    }
    if (IS("corrupt"))
        corrupt_heap();
    if (IS("double-free")) {
        block = malloc(8);
        free(block);
        free(block);
    }
    if (IS("probes")) {
        probe(NULL);
        probe(closed);
    }
    if (IS("barrier")) {
        handle(opens_page);
        store(closed);
    }
    if (IS("repair")) {
        handle(repairs_pointer);
        __asm__ volatile("movb $1, (%0)" : "+D"((char *){block}) : : "memory");
    }
    return 0;
}
