// Usage: kill_child HOW PROGRAM
//
// Starts a program, and at once kills it by the function or the system call that HOW names.
#define _GNU_SOURCE
#include <spawn.h>
#include <sys/syscall.h>

#include "common.h"

// Older headers have none of these. Where the kernel has no pidfds, the child is left to end by itself.
enum { PIDFD_SEND_SIGNAL = 424, PIDFD_OPEN = 434 };
int pidfd_send_signal(int pidfd, int number, siginfo_t *information, unsigned flags) __attribute__((weak));

int main(int argc, char **argv) {
    pid_t child;
    CHECK(argc == 3 && posix_spawn(&child, argv[2], NULL, NULL, argv + 2, environ) == 0);
    int pidfd = (int)syscall(PIDFD_OPEN, child, 0);
    if (is(argv[1], "kill"))
        kill(child, SIGKILL);
    if (is(argv[1], "sigqueue"))
        sigqueue(child, SIGKILL, (union sigval){0});
    if (is(argv[1], "pidfd_send_signal"))
        pidfd_send_signal(pidfd, SIGKILL, NULL, 0);
    if (is(argv[1], "SYS_kill"))
        syscall(SYS_kill, child, SIGKILL);
    if (is(argv[1], "SYS_pidfd_send_signal"))
        syscall(PIDFD_SEND_SIGNAL, pidfd, SIGKILL, NULL, 0);
    CHECK(wait(NULL) == child);
}
