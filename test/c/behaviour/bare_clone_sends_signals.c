// A task of clone(CLONE_VM) shares its creator's thread-local variables. It may send signals while that one allocates.
// cflags: -O1 -g -fno-builtin -Wl,-z,now
// expect: none
#define _GNU_SOURCE
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile int done;

static int signal_for_a_while(void *unused)
{
    int failures = unused != NULL, self = getpid();
    for (int i = 0; i < 100000; i++)
        failures += kill(self, SIGURG) != 0;
    done = 1;
    return failures != 0;
}

int main(void)
{
    static char stack[1 << 16] __attribute__((aligned(16)));
    int status = 1, child = clone(signal_for_a_while, stack + sizeof stack, CLONE_VM | SIGCHLD, NULL);
    while (child > 0 && !done)
        free(malloc(40));
    waitpid(child, &status, 0);
    puts(status == 0 ? "ok" : "a signal was not sent");
    return 0;
}
