// A grandchild, made in the way that argv[1] names, first allocates when its parent has ended. The root waits for it.
#define _GNU_SOURCE
#include <sys/syscall.h>

#include "common.h"

LOSER(lose_in_orphan, 50)

int main(int argc, char **argv) {
    int ended[2], go[2];
    char byte;
    CHECK(argc == 2 && pipe(ended) == 0 && pipe(go) == 0);
    pid_t child = fork();
    if (child == 0) {
        void *volatile *volatile inherited = calloc(1, sizeof *inherited);
        close(go[1]);
        if (is(argv[1], "daemon"))
            CHECK(daemon(0, 0) == 0 && getsid(0) == getpid());
        else if ((is(argv[1], "raw") ? syscall(SYS_fork) : fork()) != 0)
            _exit(0);
        CHECK(read(go[0], &byte, 1) == 0);
        *inherited = malloc(40);
        lose_in_orphan();
        exit(0);
    }
    reap(child, 0);
    close(go[1]);
    close(ended[1]);
    return (int)read(ended[0], &byte, 1);
}
