#include "exhaustion.h"

#include <errno.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../../../wire/wire.h"
#include "../sleep/monitor.h"

struct exhaustion_state exhaustion_state;
static bool is_guarded;

static const char *memory_limit(void) {
    struct rlimit space, data;
    bool has_space = getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur != RLIM_INFINITY;
    bool has_data = getrlimit(RLIMIT_DATA, &data) == 0 && data.rlim_cur != RLIM_INFINITY;
    if (has_data)
        return has_space ? "ulimit -v and -d" : "ulimit -d";
    return has_space ? "ulimit -v" : NULL;
}

static void explain(enum exhaustion_cause cause) {
    enum { PATIENCE_MS = 1000 };
    const char *limit = memory_limit();
    const char *result = exhaustion_state.root ? ", so the program goes on, not checked" : "";
    char line[256];
    int length;
    if (cause == EXHAUSTION_MEMORY)
        length = snprintf(line, sizeof line, "memtrack: out of memory%s; %s%s\n", result,
                          limit ? "raise " : "free some of the machine's memory", limit ? limit : "");
    else
        length = snprintf(line, sizeof line, "memtrack: %scannot create a thread%s; raise %s%sulimit -u or pids.max\n",
                          limit ? "out of memory or threads: " : "", result, limit ? limit : "", limit ? ", " : "");
    /* Programs are waiting, so a blocked stderr must not hold this up. */
    if (poll(&(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1, PATIENCE_MS) > 0)
        syscall(SYS_write, STDERR_FILENO, line, (size_t)length);
}

static _Noreturn void end_process(enum exhaustion_cause cause) {
    struct exhaustion_state *state = &exhaustion_state;
    explain(cause);
    if (state->socket)
        unlink(state->socket);
    /* A listener has no root. Its programs have a stderr of their own, and must each say that they go unchecked. */
    for (size_t i = 0; state->root && i < sizeof state->closed / sizeof *state->closed; i++)
        if (state->closed[i])
            __atomic_store_n(state->closed[i], MT_CLOSED_BY_FAILURE, __ATOMIC_SEQ_CST);
    if (state->root && state->then)
        state->then(state->root);
    _exit(MT_STATUS_ERROR);
}

static void *await_cause(void *unused) {
    (void)unused;
    while (__atomic_load_n(&exhaustion_state.cause, __ATOMIC_ACQUIRE) == EXHAUSTION_NONE)
        syscall(SYS_futex, &exhaustion_state.cause, FUTEX_WAIT, EXHAUSTION_NONE, NULL);
    end_process(exhaustion_state.cause);
}

/* The linker's --wrap sends the Go runtime's calls here. The runtime would abort with a dump if one failed. */
int __real_pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*body)(void *), void *argument) {
    enum { TRIES = 20, PAUSE_US = 10000 };
    for (int i = 0; i < TRIES; i++) {
        /* Only the threads of Go's scheduler have an argument. */
        long slack = sleep_before_thread(argument != NULL);
        int error = __real_pthread_create(thread, attributes, body, argument);
        sleep_after_thread(slack);
        if (!error)
            return 0;
        if (error != EAGAIN)
            break;
        usleep(PAUSE_US);
    }
    bool is_first = !__atomic_exchange_n(&exhaustion_state.cause, EXHAUSTION_THREADS, __ATOMIC_SEQ_CST);
    if (is_first && !__atomic_load_n(&is_guarded, __ATOMIC_ACQUIRE))
        end_process(EXHAUSTION_THREADS);
    syscall(SYS_futex, &exhaustion_state.cause, FUTEX_WAKE, 1);
    for (;;)
        pause();
}

void exhaustion_guard(void) {
    pthread_t thread;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    __wrap_pthread_create(&thread, NULL, await_cause, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    __atomic_store_n(&is_guarded, true, __ATOMIC_RELEASE);
}
