// A thread blocks even libc's own signals, by a raw system call, and keeps a block on its stack. Another block is lost.
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static sem_t ready;
static void *volatile sink;

static void *hold(void *unused) {
    uint64_t all = UINT64_MAX;
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, NULL, sizeof all);
    void *volatile held = malloc(41);
    sem_post(&ready);
    while (held)
        pause();
    return unused;
}

int main(void) {
    pthread_t thread;
    sem_init(&ready, 0, 0);
    pthread_create(&thread, NULL, hold, NULL);
    sem_wait(&ready);
    sink = malloc(42);
    sink = NULL;
    return 0;
}
