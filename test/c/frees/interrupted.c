// Forks from a signal handler, mostly inside the allocator. Each child goes on to free the block that it was getting.
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile sig_atomic_t forks, is_child;

static void fork_now(int signal) {
    (void)signal;
    if (fork() == 0)
        is_child = 1;
    else
        wait(NULL);
    forks++;
}

int main(void) {
    signal(SIGALRM, fork_now);
    while (forks < 40 && !is_child) {
        int before = forks;
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 200}, NULL);
        while (forks == before) {
            void *volatile block = malloc(40);
            free(block);
        }
    }
}
