/* One thread checks for leaks without end. The other sleeps, or with an argument runs that program. */
#include <memtrack.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static volatile int checks;

static void *check(void *unused) {
    for (;; checks++) {
        if (memtrack_check())
            _exit(1);
        usleep(200);
    }
    return unused;
}

int main(int argc, char **argv) {
    pthread_t thread;
    pthread_create(&thread, NULL, check, NULL);
    while (argc > 1 && checks < 2)
        continue;
    for (int attempt = 0; argc > 1; attempt++)
        execv(attempt < 200 ? "/nonexistent" : argv[1], argv + 1);
    while (checks < 10)
        if (poll(NULL, 0, 5) != 0 || usleep(5000) != 0)
            return 2;
    puts("undisturbed");
    return 0;
}
