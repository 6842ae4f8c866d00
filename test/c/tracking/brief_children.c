/* Runs itself so many times, one after another. Child N allocates nothing and exits with N, but the last is killed. */
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

extern char **environ;

int main(int argc, char **argv) {
    int count = atoi(argv[1]);
    if (argc > 2)
        return atoi(argv[2]) == count ? raise(SIGKILL) : atoi(argv[2]);
    for (int i = 1; i <= count; i++) {
        char number[16];
        pid_t child;
        snprintf(number, sizeof number, "%d", i);
        if (posix_spawn(&child, argv[0], NULL, NULL, (char *[]){argv[0], argv[1], number, NULL}, environ) != 0)
            return 1;
        waitpid(child, NULL, 0);
    }
    return 0;
}
