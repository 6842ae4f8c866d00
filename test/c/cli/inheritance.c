/* Prints what a process inherits, for a comparison with a native run. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

int main(void) {
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            printf("ignored %d\n", number);
        if (sigismember(&blocked, number) == 1)
            printf("blocked %d\n", number);
    }
    for (int resource = 0; resource < RLIMIT_NLIMITS; resource++) {
        struct rlimit limit;
        getrlimit(resource, &limit);
        printf("limit %d: %ld of %ld\n", resource, (long)limit.rlim_cur, (long)limit.rlim_max);
    }
    for (int descriptor = 0; descriptor < 100; descriptor++)
        if (fcntl(descriptor, F_GETFD) >= 0)
            printf("open %d with flags %o\n", descriptor, (unsigned)fcntl(descriptor, F_GETFL));
    printf("umask %03o\n", umask(0));
    printf("priority %d\n", getpriority(PRIO_PROCESS, 0));
    printf("in the session's first group: %d\n", getpgrp() == getsid(0));
    return 0;
}
