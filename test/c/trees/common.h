// What the programs that test process trees, hosts and faults share.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void *volatile sink __attribute__((unused));

// Defines a function that loses one block.
#define LOSER(name, bytes)                                                                                             \
    __attribute__((noinline, unused)) static void name(void) {                                                         \
        sink = malloc(bytes);                                                                                          \
        sink = NULL;                                                                                                   \
    }

#define CHECK(condition)                                                                                               \
    do {                                                                                                               \
        if (!(condition)) {                                                                                            \
            perror(#condition);                                                                                        \
            _exit(99);                                                                                                 \
        }                                                                                                              \
    } while (0)

static inline int is(const char *one, const char *other) {
    return strcmp(one, other) == 0;
}

static inline void reap(pid_t child, int expected) {
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == expected);
}

// Prints a line without using the heap.
static inline void say(const char *word) {
    char line[256];
    int length = snprintf(line, sizeof line, "%s\n", word);
    CHECK(write(1, line, (size_t)length) == length);
}

// Prints "WORD PID", and waits for SIGUSR1.
static inline void await_test(const char *word) {
    char line[64];
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    sigprocmask(SIG_BLOCK, &set, NULL);
    snprintf(line, sizeof line, "%s %d", word, getpid());
    say(line);
    while (sigwaitinfo(&set, NULL) < 0)
        continue;
}

// Goes many times round a ring.
static inline void churn(void) {
    for (int i = 0; i < 200000; i++) {
        sink = malloc(64);
        free(sink);
    }
    sink = NULL;
}
