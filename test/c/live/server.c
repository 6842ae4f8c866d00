// A server that does as each line of its input says, and then prints "done N" for the Nth line.
//
//   keep N   holds N more blocks of 1000 bytes      lose N   loses N blocks of 24 bytes
//   note N   holds N more blocks of 100 bytes       churn N  allocates and frees N blocks of 50 bytes
//   grow     starts to hold 64 more bytes each millisecond, for ever
//   exec     starts afresh
//   fork     makes a child that exits at once
//
// Every block comes from one wrapper. The arguments are ignored.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SEPARATE __attribute__((noinline))

void *cache, *notes, *journal, *volatile last;

SEPARATE void *xmalloc(size_t size) {
    void *block = malloc(size);
    if (!block) abort();
    return strcpy(block, "-------- private text");
}

static void push(void **list, void **block) {
    *block = *list;
    *list = block;
}

SEPARATE void keep(void) { push(&cache, xmalloc(1000)); }
SEPARATE void note(void) { push(&notes, xmalloc(100)); }
SEPARATE void append(void) { push(&journal, xmalloc(64)); }
SEPARATE void lose(void) { last = xmalloc(24), last = NULL; }
SEPARATE void churn(void) { free(last = xmalloc(50)), last = NULL; }

static void *grow(void *unused) {
    for (;; usleep(1000)) append();
    return unused;
}

// Overwrites the pointers that calls have left on the stack.
SEPARATE static void wipe(void) {
    char below[16384];
    explicit_bzero(below, sizeof below);
}

int main(int argc, char **argv) {
    setbuf(stdin, NULL);
    setbuf(stdout, NULL);
    puts("ready");
    char line[64], word[16];
    for (int number = 1; fgets(line, sizeof line, stdin); number++) {
        int count = 0;
        pthread_t thread;
        if (sscanf(line, "%15s %d", word, &count) < 1) return 2;
        if (!strcmp(word, "grow")) pthread_create(&thread, NULL, grow, NULL);
        if (!strcmp(word, "fork") && fork() == 0) _exit(0);
        if (!strcmp(word, "exec") && argc > 0) execv(argv[0], argv);
        void (*step)(void) = !strcmp(word, "keep") ? keep : !strcmp(word, "note") ? note : !strcmp(word, "lose") ? lose : churn;
        while (count-- > 0) step();
        wipe();
        printf("done %d\n", number);
    }
    return 0;
}
