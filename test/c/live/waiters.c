// Threads wait in calls that a stop can end with EINTR, while others allocate and pass queued signals. When its input
// ends, the program prints each call that returned early and whether any signal was lost.
#define _GNU_SOURCE
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

enum { DAY = 86400, COPIES = 6 };
static const char *const calls[] = {"epoll_wait", "timed epoll_wait", "epoll_pwait", "poll", "select", "nanosleep", "pause",
                                    "sigtimedwait", "sigwaitinfo", "timed recv", "read", "sem_timedwait"};
enum { CALLS = sizeof calls / sizeof *calls };

static atomic_long sent, received;
static atomic_bool over;
static pthread_t receiver;

static void *wait_in(void *name) {
    struct timespec day = {DAY, 0}, tomorrow = {time(NULL) + DAY, 0};
    struct timeval limit = {DAY, 0};
    struct epoll_event event;
    sigset_t set;
    sem_t semaphore;
    int pair[2], poller = epoll_create1(0);
    char byte;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR2);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    sem_init(&semaphore, 0, 0);
    socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
    long result = 0;
    if (!strcmp(name, "epoll_wait")) result = epoll_wait(poller, &event, 1, -1);
    if (!strcmp(name, "timed epoll_wait")) result = epoll_wait(poller, &event, 1, DAY * 1000);
    if (!strcmp(name, "epoll_pwait")) result = epoll_pwait(poller, &event, 1, -1, &set);
    if (!strcmp(name, "poll")) result = poll(NULL, 0, DAY * 1000);
    if (!strcmp(name, "select")) result = select(0, NULL, NULL, NULL, &limit);
    if (!strcmp(name, "nanosleep")) result = nanosleep(&day, NULL);
    if (!strcmp(name, "pause")) result = pause();
    if (!strcmp(name, "sigtimedwait")) result = sigtimedwait(&set, NULL, &day);
    if (!strcmp(name, "sigwaitinfo")) result = sigwaitinfo(&set, NULL);
    if (!strcmp(name, "read")) result = read(pair[0], &byte, 1);
    if (!strcmp(name, "sem_timedwait")) result = sem_timedwait(&semaphore, &tomorrow);
    if (!strcmp(name, "timed recv")) {
        setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
        result = recv(pair[0], &byte, 1, 0);
    }
    printf("%s returned %ld, errno %d\n", (char *)name, result, errno);
    return NULL;
}

static void count(int number) { received += number == SIGRTMIN; }

// Only a signal ends this wait, so one that a restart swallowed would leave the sender waiting for ever.
static void *receive(void *unused) {
    sigset_t open;
    struct epoll_event event;
    sigemptyset(&open);
    for (int poller = epoll_create1(0);;) {
        long before = received;
        epoll_pwait(poller, &event, 1, -1, &open);
        if (received == before) puts("the receiver woke for nothing");
        sent = received;
    }
    return unused;
}

static void *send_signals(void *unused) {
    for (long number = 1; !over; number++) {
        pthread_sigqueue(receiver, SIGRTMIN, (union sigval){0});
        while (sent < number) usleep(20);
        if (sent > number) puts("a signal came twice");
    }
    return unused;
}

static void *allocate(void *unused) {
    void *volatile blocks[16] = {0};
    for (unsigned i = 0; !over; i++) {
        blocks[i % 16] = realloc(blocks[i % 16], 1 + i % 3000);
        if (i % 64 == 0) usleep(100);
    }
    for (int i = 0; i < 16; i++) free(blocks[i]);
    return unused;
}

int main(void) {
    pthread_t thread, sender, allocators[3];
    sigset_t queued;
    setbuf(stdout, NULL);
    signal(SIGRTMIN, count);
    sigemptyset(&queued);
    sigaddset(&queued, SIGRTMIN);
    pthread_sigmask(SIG_BLOCK, &queued, NULL);
    for (int i = 0; i < COPIES * CALLS; i++) pthread_create(&thread, NULL, wait_in, (void *)calls[i % CALLS]);
    pthread_create(&receiver, NULL, receive, NULL);
    pthread_create(&sender, NULL, send_signals, NULL);
    for (int i = 0; i < 3; i++) pthread_create(&allocators[i], NULL, allocate, NULL);
    puts("ready");
    while (getchar() != EOF) continue;
    over = 1;
    pthread_join(sender, NULL);
    for (int i = 0; i < 3; i++) pthread_join(allocators[i], NULL);
    puts(received > 0 ? "every signal came" : "no signal came");
    // The scan at exit is not the subject, and may end the waits.
    fclose(stdout);
    return 0;
}
