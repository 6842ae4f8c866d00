// What the programs that test the end of a process share. Each loses one block in lose, to show that it was scanned.
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sys/syscall.h>

#include "../trees/common.h"

LOSER(lose, 77)

static inline pthread_t start(void *(*function)(void *), void *argument) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, function, argument) == 0);
    return thread;
}

static inline void *lose_and_end(void *unused) {
    lose();
    return unused;
}

// A thread that is stopped in the middle of a call may have a stale pointer in a live frame. One that has ended cannot.
static inline void lose_in_thread(void) {
    pthread_join(start(lose_and_end, NULL), NULL);
}

static inline int own_tid(void) {
    return (int)syscall(SYS_gettid);
}

// Returns when a thread has stored its ID and gone to sleep. It uses neither the heap nor a stream.
static inline void await_sleep(const volatile int *tid) {
    for (;; usleep(1000)) {
        char text[256] = {0};
        if (!*tid)
            continue;
        snprintf(text, sizeof text, "/proc/self/task/%d/stat", *tid);
        int file = open(text, O_RDONLY);
        CHECK(read(file, text, sizeof text - 1) > 0 && close(file) == 0);
        if (strstr(text, ") S "))
            return;
    }
}
