// Holds blocks by a tagged pointer, an unaligned one and an epoll entry, and loses one. With the argument "wait" it then
// prints its pid and waits for a signal. With "hide" it keeps other processes from reading its descriptors.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <unistd.h>

static volatile uint64_t tagged;
static void *volatile sink;
static struct __attribute__((packed)) record {
    char key[11];
    void *volatile value;
} *volatile record;

__attribute__((noinline)) static void for_tagged(void) { tagged = (uint64_t)malloc(1001) | 0xfffcULL << 48; }
__attribute__((noinline)) static void for_unaligned(void) { record->value = malloc(1002); }

__attribute__((noinline)) static void for_epoll(void) {
    epoll_ctl(epoll_create1(0), EPOLL_CTL_ADD, eventfd(0, 0), &(struct epoll_event){EPOLLIN, {malloc(1003)}});
}

__attribute__((noinline)) static void lose(void) {
    sink = malloc(1004);
    sink = NULL;
}

__attribute__((noinline)) static void clear_stack(void) {
    char frame[16 << 10];
    explicit_bzero(frame, sizeof frame);
}

int main(int count, char **arguments) {
    record = calloc(1, sizeof *record);
    for_tagged();
    for_unaligned();
    for_epoll();
    lose();
    clear_stack();
    if (count > 1 && strcmp(arguments[1], "hide") == 0)
        prctl(PR_SET_DUMPABLE, 0);
    if (count > 1 && strcmp(arguments[1], "wait") == 0) {
        printf("pid %d\n", getpid());
        fflush(stdout);
        pause();
    }
    return 0;
}
