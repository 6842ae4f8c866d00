/* The argument names a way to touch data that a sampler could get wrong. */
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common.h"

enum { COUNT = 256, PHASE_MS = 150 };

struct apple {
    volatile long pips[COUNT];
};

struct pear {
    volatile long stalks[COUNT];
};

volatile long for_threads[COUNT], for_fork[COUNT], for_exec[COUNT];
void *kept;

static APART void read_all(volatile long *values) {
    for (int pass = 0; pass < 100; pass++)
        for (int i = 0; i < COUNT; i++)
            (void)values[i];
}

static APART void write_all(volatile long *values) {
    for (int pass = 0; pass < 100; pass++)
        for (int i = 0; i < COUNT; i++)
            values[i] = i;
}

/* Apples are only read and pears only written, at one address, thousands of times in turn. */
static void reuse(void) {
    FOR_MS(2 * PHASE_MS) {
        struct apple *apple = malloc(sizeof *apple);
        unsigned long address = (unsigned long)apple;
        read_all(apple->pips);
        free(apple);
        struct pear *pear = malloc(sizeof *pear);
        if ((unsigned long)pear != address)
            abort();
        write_all(pear->stalks);
        free(pear);
    }
}

static void *spin(void *values) {
    FOR_MS(PHASE_MS) read_all(values);
    return NULL;
}

static void family(char *self) {
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, spin, (void *)for_threads);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    if (fork() == 0) {
        spin((void *)for_fork);
        exit(0);
    }
    wait(NULL);
    execl(self, self, "execed", (char *)NULL);
    abort();
}

static APART void *never_used(void) { return malloc(64 << 20); }

static APART void *filled(void) { return memset(malloc(40 << 20), 1, 40 << 20); }

/* The top of the stack holds an address in the hooks, as one that malloc left there would be. */
static APART void spin_over_stale_address(void) {
    FOR_MS(PHASE_MS) {
        long count = 1000000;
        __asm__ volatile("sub $256, %%rsp; push %2; 1: incq %1; dec %0; jnz 1b; add $264, %%rsp"
                         : "+r"(count), "+m"(for_exec[0])
                         : "r"(malloc));
    }
}

static APART void lose(void) {
    kept = malloc(24);
    ESCAPE(kept);
    kept = NULL;
}

int main(int argc, char **argv) {
    const char *scene = argc > 1 ? argv[1] : "";
    if (strcmp(scene, "reuse") == 0) {
        reuse();
    } else if (strcmp(scene, "family") == 0) {
        family(argv[0]);
    } else if (strcmp(scene, "execed") == 0) {
        spin((void *)for_exec);
    } else if (strcmp(scene, "large") == 0) {
        void *unused = never_used(), *used = filled();
        ESCAPE(unused);
        spin(used);
        free(unused);
        free(used);
    } else if (strcmp(scene, "inherited") == 0) {
        kept = never_used();
        if (fork() == 0 && fork() == 0)
            spin(kept);
        wait(NULL);
    } else if (strcmp(scene, "stale") == 0) {
        spin_over_stale_address();
    } else {
        lose();
    }
    puts("ok");
    return 0;
}
