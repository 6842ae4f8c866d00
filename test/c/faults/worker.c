// Prints its collector's socket and waits for the test. It then allocates, on a new thread and in a child too, and
// leaks nothing.
#include <pthread.h>

#include "../trees/common.h"

static void *work(void *unused) {
    churn();
    return unused;
}

int main(int argc, char **argv) {
    const char *run = getenv("MEMTRACK_RUN");
    say(run ? strchr(run, ':') + 1 : "");
    churn();
    await_test("ready");
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, work, NULL) == 0 && pthread_join(thread, NULL) == 0);
    pid_t child = fork();
    churn();
    if (child == 0)
        return 0;
    reap(child, 0);
    say("done");
    return argc > 1 ? atoi(argv[1]) : 0;
}
