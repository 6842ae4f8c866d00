/* The command runs itself again under another name, and then waits in a constructor, before Go starts. The exec frees
 * its memory, and lets go of every thread of the program that it was tracing. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../../wire/wire.h"

static const char waiter_name[] = "memtrack-waits-for";

void outlive_program(int pid) {
    char digits[16];
    snprintf(digits, sizeof digits, "%d", pid);
    /* Under `ld.so collect`, AT_BASE is 0 and the link leads to the loader. */
    if (getauxval(AT_BASE))
        execle("/proc/self/exe", waiter_name, digits, NULL, (char *[]){NULL});
}

static _Noreturn void end_like(int status) {
    if (WIFEXITED(status))
        _exit(WEXITSTATUS(status) ? WEXITSTATUS(status) : MT_STATUS_ERROR);
    sigset_t none;
    sigemptyset(&none);
    prctl(PR_SET_DUMPABLE, 0);
    signal(WTERMSIG(status), SIG_DFL);
    sigprocmask(SIG_SETMASK, &none, NULL);
    raise(WTERMSIG(status));
    _exit(128 + WTERMSIG(status));
}

__attribute__((constructor)) static void wait_if_asked(int argc, char **argv) {
    static const int awaited[] = {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH};
    if (argc != 2 || strcmp(argv[0], waiter_name) != 0)
        return;
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < sizeof awaited / sizeof *awaited; i++)
        sigaddset(&set, awaited[i]);
    sigprocmask(SIG_SETMASK, &set, NULL);
    int pid = (int)strtol(argv[1], NULL, 10), status = 0;
    while (waitpid(pid, &status, WNOHANG) == 0) {
        siginfo_t arrived;
        /* The terminal's signals reach the program by themselves. */
        if (sigwaitinfo(&set, &arrived) > 0 && arrived.si_signo != SIGCHLD && arrived.si_code != SI_KERNEL)
            kill(pid, arrived.si_signo);
    }
    end_like(status);
}
