// Each word on the command line makes one mistake, which loses many blocks or has many stacks.
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))

static void *volatile sink;

static void drop(void *block)
{
    sink = block;
    sink = NULL;
}

struct shelf {
    void *volatile books[25];
    struct shelf *volatile next;
};

#define FIVE(n) \
    s->books[n] = malloc(400), s->books[n + 1] = malloc(400), s->books[n + 2] = malloc(400), \
    s->books[n + 3] = malloc(400), s->books[n + 4] = malloc(400)

APART static struct shelf *shelf_new(void)
{
    struct shelf *s = calloc(1, sizeof *s);
    FIVE(0);
    FIVE(5);
    FIVE(10);
    FIVE(15);
    FIVE(20);
    return s;
}

APART static void owner(void) { drop(shelf_new()); }

// The shelves of a ring have the same stack, of which one block is definitely lost and the others indirectly.
APART static void ring(void)
{
    struct shelf *shelves[3];
    for (volatile int i = 0; i < 3; i++)
        shelves[i] = shelf_new();
    for (int i = 0; i < 3; i++)
        shelves[i]->next = shelves[(i + 1) % 3];
}

APART static void descend(int depth)
{
    drop(malloc(16));
    if (depth > 1)
        descend(depth - 1);
    sink = NULL;
}

APART static void pong(int depth);

APART static void ping(int depth)
{
    drop(malloc(24));
    if (depth > 1)
        pong(depth - 1);
    sink = NULL;
}

APART static void pong(int depth)
{
    ping(depth);
    sink = NULL;
}

APART static void scrub(void)
{
    volatile char bytes[1 << 16];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = 0;
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "owner") == 0)
            owner();
        if (strcmp(argv[i], "ring") == 0)
            ring();
        if (strcmp(argv[i], "recursion") == 0)
            descend(600);
        if (strcmp(argv[i], "mutual") == 0)
            ping(40);
    }
    scrub();
    return 0;
}
