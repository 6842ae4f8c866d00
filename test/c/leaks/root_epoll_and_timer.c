// The kernel will hand back the data of an epoll entry and the value of a timer, so their blocks are reachable. It will
// not once the entry has been removed or changed, or its set or timer is gone.
// expect: possible 63 1 in watch_tagged
// expect: definite 70 1 in lose_removed
// expect: definite 71 1 in lose_replaced
// expect: definite 72 1 in lose_with_its_set
// expect: definite 73 1 in lose_with_its_descriptor
// expect: definite 74 1 in lose_with_its_timer
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

static int poller;

static int watch(int set, void *data)
{
    struct epoll_event event = {EPOLLIN, {data}};
    int descriptor = eventfd(0, 0);
    if (epoll_ctl(set, EPOLL_CTL_ADD, descriptor, &event))
        abort();
    return descriptor;
}

// Before glibc 2.34, a timer_t points to a block.
static volatile timer_t kept_timer;

static timer_t create_timer(void *value)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1, .sigev_value.sival_ptr = value};
    timer_t timer;
    if (timer_create(CLOCK_MONOTONIC, &event, &timer))
        abort();
    return timer;
}

__attribute__((noinline)) static void keep(void)
{
    for (int i = 0; i < 200; i++) {
        void **connection = malloc(60);
        connection[1] = malloc(61);
        watch(poller, connection);
    }
    kept_timer = create_timer(malloc(62));
}

__attribute__((noinline)) static void watch_tagged(void)
{
    watch(poller, (void *)((uintptr_t)malloc(63) | 5ULL << 56));
}

__attribute__((noinline)) static void lose_removed(void)
{
    epoll_ctl(poller, EPOLL_CTL_DEL, watch(poller, malloc(70)), NULL);
}

__attribute__((noinline)) static void lose_replaced(void)
{
    epoll_ctl(poller, EPOLL_CTL_MOD, watch(poller, malloc(71)), &(struct epoll_event){.events = EPOLLIN});
}

__attribute__((noinline)) static void lose_with_its_set(void)
{
    int set = epoll_create1(0);
    watch(set, malloc(72));
    close(set);
}

__attribute__((noinline)) static void lose_with_its_descriptor(void)
{
    close(watch(poller, malloc(73)));
}

__attribute__((noinline)) static void lose_with_its_timer(void)
{
    timer_delete(create_timer(malloc(74)));
}

int main(void)
{
    poller = epoll_create1(0);
    keep();
    watch_tagged();
    lose_removed();
    lose_replaced();
    lose_with_its_set();
    lose_with_its_descriptor();
    lose_with_its_timer();
    return 0;
}
