// A program to debug. It prints the addresses of a word and a function, waits for a line, and then does what its
// argument says. It exits with 7 if all went as it would without a debugger.
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ROUNDS = 200, THREADS = 4, FINE = 7 };

static long word;
static volatile sig_atomic_t signals;

__attribute__((noinline)) static void touch(void) { __atomic_add_fetch(&word, 1, __ATOMIC_SEQ_CST); }

static void *touch_often(void *unused) {
    for (int i = 0; i < ROUNDS; i++) touch();
    return unused;
}

static void *sleep_in_epoll(void *unused) {
    struct epoll_event event;
    if (epoll_wait(epoll_create1(0), &event, 1, -1) != 1) _exit(1);
    return unused;
}

static void count_signal(int number) { signals += number > 0; }

static int threads(void) {
    pthread_t sleeper, workers[THREADS];
    pthread_create(&sleeper, NULL, sleep_in_epoll, NULL);
    for (int i = 0; i < THREADS; i++) pthread_create(&workers[i], NULL, touch_often, NULL);
    for (int i = 0; i < THREADS; i++) pthread_join(workers[i], NULL);
    return word == ROUNDS * THREADS;
}

static int children(void) {
    int forked, vforked;
    if (fork() == 0) touch(), _exit(FINE);
    wait(&forked);
    if (vfork() == 0) touch(), _exit(FINE);
    wait(&vforked);
    touch();
    return WEXITSTATUS(forked) == FINE && WEXITSTATUS(vforked) == FINE;
}

static int timer(void) {
    signal(SIGALRM, count_signal);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
    touch_often(NULL);
    while (!signals) pause();
    return word == ROUNDS;
}

static int traps(void) {
    signal(SIGTRAP, count_signal);
    __asm__ volatile("int3; int3");
    return signals == 1;
}

int main(int argc, char **argv) {
    printf("%p %p\n", (void *)&word, (void *)touch);
    fflush(stdout);
    if (argc < 2 || getchar() == EOF) return 1;
    if (!strcmp(argv[1], "exec")) execl("/bin/sh", "sh", "-c", "exit 7", (char *)NULL);
    int (*mode)(void) = !strcmp(argv[1], "threads")    ? threads
                        : !strcmp(argv[1], "children") ? children
                        : !strcmp(argv[1], "timer")    ? timer
                                                       : traps;
    return mode() ? FINE : 1;
}
