// A thread from a bare clone, of which libc knows nothing, is still there at the exit and holds a block.
// expect: definite 45 1 in lose
#define _GNU_SOURCE
#include <sched.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static void *volatile handed;

static int hold(void *unused)
{
    void *volatile held = handed;
    handed = NULL;
    while (held)
        syscall(SYS_ppoll, NULL, 0, NULL, NULL, 0);
    return unused != NULL;
}

__attribute__((noinline)) static void lose(void)
{
    handed = malloc(45);
    handed = NULL;
}

int main(void)
{
    static char stack[1 << 16] __attribute__((aligned(16)));
    handed = malloc(44);
    if (clone(hold, stack + sizeof stack, CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD, NULL) < 0)
        return 1;
    while (handed)
        usleep(1000);
    lose();
    return 0;
}
