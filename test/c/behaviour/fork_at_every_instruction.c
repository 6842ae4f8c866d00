// A signal may arrive at any instruction of malloc or free, and its handler may fork. Here the processor's trap flag
// sends one at each, and every child returns into the interrupted call.
// cflags: -O1 -g -pthread -fno-builtin -mno-red-zone -D_GNU_SOURCE
// expect: none
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

enum { TRAP_FLAG = 0x100, SIZE = 24, WARM_UP = 500000, MOST_STEPS = 400 };
static volatile sig_atomic_t is_child, steps, failures;

static void on_step(int number, siginfo_t *details, void *context)
{
    int status = -1;
    pid_t child = fork();
    is_child = child == 0;
    if (!is_child && (waitpid(child, &status, 0) != child || status != 0))
        failures++;
    if (is_child || ++steps == MOST_STEPS)
        ((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] &= ~TRAP_FLAG;
}

// Steps through the last of many rounds, which takes the paths of a busy program.
static void *step_through(void *last_size)
{
    steps = 0;
    for (volatile long i = 0; i <= WARM_UP; i++) {
        __asm__ volatile("pushfq; or %0, (%%rsp); popfq" : : "r"(i == WARM_UP ? (long)TRAP_FLAG : 0L) : "memory", "cc");
        free(malloc(i == WARM_UP ? (size_t)last_size : SIZE));
    }
    __asm__ volatile("pushfq; andq %0, (%%rsp); popfq" : : "i"(~TRAP_FLAG) : "memory", "cc");
    if (is_child)
        _exit(0);
    return NULL;
}

int main(void)
{
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO}, NULL);
    // The first makes a new peak. The second stays in the thread's cache, where malloc takes no lock that fork needs.
    step_through((void *)(10 * SIZE));
    pthread_t thread;
    pthread_create(&thread, NULL, step_through, (void *)SIZE);
    pthread_join(thread, NULL);
    puts(failures ? "a child failed" : "ok");
    return 0;
}
