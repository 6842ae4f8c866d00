/* Leaves a block of every kind, and some that glibc keeps for itself. Its argument is a status, "fork" or "kill". */
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "lose.h"

char *volatile kept[3];

SEPARATE void lose_pair(void) {
    void **parent = calloc(1, 2000);
    *parent = malloc(24);
}

SEPARATE void keep(void) {
    kept[0] = (char *)calloc(1, 40) + 4;
    kept[1] = malloc(100);
    kept[2] = strdup("kept");
}

int main(int argc, char **argv) {
    const char *ending = argc > 1 ? argv[1] : "0";
    time_t epoch = 0;
    if (strcmp(ending, "kill") == 0)
        raise(SIGKILL);
    if (strcmp(ending, "fork") == 0) {
        if (fork() == 0)
            lose(77);
        else
            wait(NULL);
        scrub();
        return 0;
    }
    setlocale(LC_ALL, "C.UTF-8");
    printf("%d\n", gmtime(&epoch)->tm_year);
    lose(7);
    lose_pair();
    keep();
    scrub();
    return atoi(ending);
}
