// brief N starts N copies of itself, one after another, by fork and exec. Each allocates 3 blocks of 500 bytes in work.
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

void *volatile last;

__attribute__((noinline)) void work(void) {
    for (int i = 0; i < 3; i++) free(last = malloc(500));
}

int main(int argc, char **argv) {
    if (argc < 2) work();
    for (int left = argc < 2 ? 0 : atoi(argv[1]), status; left > 0; left--) {
        if (fork() == 0) _exit(execl(argv[0], argv[0], (char *)NULL));
        if (wait(&status) < 0 || status != 0) return 1;
    }
    return 0;
}
