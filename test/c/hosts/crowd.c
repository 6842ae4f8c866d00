// Has a hundred children alive at once, made by "fork" or by "exec". Each loses one block and keeps another in a
// thread. With "busy", they are forks that first allocate a lot.
#include <pthread.h>

#include "../trees/common.h"
#include "../young/busy.h"

enum { CHILDREN = 100, STARTED = 10, GO = 11 };

LOSER(lose, 7)

static void *hold(void *unused) {
    void *volatile held = malloc(12);
    CHECK(write(STARTED, "", 1) == 1);
    while (held)
        pause();
    return unused;
}

static int child(void) {
    pthread_t thread;
    char byte;
    CHECK(pthread_create(&thread, NULL, hold, NULL) == 0 && read(GO, &byte, 1) == 0);
    lose();
    return 0;
}

int main(int argc, char **argv) {
    int started[2], go[2];
    char byte;
    if (argc < 2)
        return child();
    CHECK(pipe(started) == 0 && pipe(go) == 0 && dup2(started[1], STARTED) >= 0 && dup2(go[0], GO) >= 0);
    for (int i = 0; i < CHILDREN; i++) {
        if (fork() == 0) {
            close(go[1]);
            if (is(argv[1], "busy"))
                become_busy();
            return is(argv[1], "exec") ? execl(argv[0], argv[0], NULL) : child();
        }
        CHECK(read(started[0], &byte, 1) == 1);
    }
    close(go[1]);
    for (int status; wait(&status) > 0;)
        CHECK(status == 0);
    say("ok");
    return 0;
}
