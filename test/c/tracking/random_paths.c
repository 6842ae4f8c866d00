// Leaks a block at the end of each of many random call chains, whose frames take every shape that the unwinder knows.
// Each chain shares a random part with the one before. It prints "SIZE LETTERS", with the letters innermost first.
#include <alloca.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_DEPTH = 12, CHAINS = 3000 };

static const char letters[] = "abcdefg";
static char path[MOST_DEPTH + 1];
static size_t size;
static void *volatile sink;
static volatile size_t amount = 16;
static int handler_depth;

static void (*next_for(int depth))(int);

#define STEP(depth)                                                                                                    \
    next_for(depth + 1)(depth + 1);                                                                                    \
    __asm__ volatile("" : : : "memory")
#define SHAPE __attribute__((noinline, no_icf)) static void

SHAPE end(int depth) {
    sink = malloc(size + (size_t)(depth < 0));
    sink = NULL;
}

// a and b have frames of the same size, so only their return addresses tell them apart.
SHAPE a(int depth) {
    STEP(depth);
}

SHAPE b(int depth) {
    STEP(depth);
}

SHAPE c(int depth) {
    volatile char large[5000];
    large[0] = 0;
    STEP(depth);
    (void)large[0];
}

// Frames of varying size put an inner frame at an address where another chain had it.
SHAPE d(int depth) {
    volatile char *extra = alloca(amount * (size_t)(1 + rand() % 3));
    extra[0] = 0;
    STEP(depth);
}

SHAPE e(int depth) {
    volatile char aligned[64] __attribute__((aligned(128)));
    volatile char *extra = alloca(amount);
    aligned[0] = extra[0] = 0;
    STEP(depth);
    (void)aligned[0];
}

SHAPE g(int depth) {
    int value = rand();
    STEP(depth);
    amount += (size_t)(value < 0);
}

static void on_signal(int number) {
    (void)number;
    STEP(handler_depth);
}

SHAPE f(int depth) {
    handler_depth = depth;
    raise(SIGUSR1);
    __asm__ volatile("" : : : "memory");
}

static void (*next_for(int depth))(int) {
    static void (*const shapes[])(int) = {a, b, c, d, e, f, g};
    return path[depth] ? shapes[path[depth] - 'a'] : end;
}

int main(void) {
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_NODEFER};
    sigaction(SIGUSR1, &action, NULL);
    for (size = 1; size <= CHAINS; size++) {
        size_t length = strlen(path);
        if (length && rand() % 2) {
            path[(size_t)rand() % length] = letters[rand() % 7];
        } else {
            size_t kept = (size_t)rand() % (length + 1);
            for (length = kept; length < MOST_DEPTH && rand() % 5; length++)
                path[length] = letters[rand() % 7];
            path[length] = 0;
        }
        STEP(-1);
        printf("%zu ", size);
        while (length)
            putchar(path[--length]);
        putchar('\n');
    }
    return 0;
}
