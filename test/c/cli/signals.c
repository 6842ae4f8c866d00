/* Prints each signal that it gets, and ends after SIGTERM. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(void) {
    const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH, SIGTERM};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        sigaddset(&set, numbers[i]);
    sigprocmask(SIG_BLOCK, &set, NULL);
    setvbuf(stdout, NULL, _IONBF, 0);
    printf("ready in the %s\n", tcgetpgrp(0) == getpgrp() && isatty(1) && isatty(2) ? "foreground" : "background");
    for (int number = 0; number != SIGTERM;) {
        sigwait(&set, &number);
        printf("got %d.\n", number);
    }
    return 0;
}
