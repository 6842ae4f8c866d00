// Tagged and unaligned pointers keep nothing if they are themselves dead, or point to the middle of a block. Nor does a
// length that leads from one block to the next.
// expect: definite 50 1 in lose_in_freed_block
// expect: definite 51 1 in lose_in_dead_frame
// expect: definite 32 1 in lose_with_holder
// expect: indirect 52 1 in lose_with_holder
// expect: definite 53 1 in lose_pointing_to_itself
// expect: definite 540 1 in lose_but_for_the_middle
// expect: definite 55 1 in lose_half_overwritten
// expect: definite 24 1 in lose_after_length
#include <stdint.h>
#include <stdlib.h>

#define TAG (0xabcdULL << 48)

struct __attribute__((packed)) holder {
    char padding[19];
    void *volatile pointer;
    char more[5];
};

static void *volatile sink, *volatile kept;
static volatile uint64_t middle;
static volatile union {
    struct holder holder;
    char bytes[32];
} reused;

__attribute__((noinline)) static void lose_in_freed_block(void)
{
    struct holder *holder = sink = malloc(200);
    holder->pointer = malloc(50);
    free(holder);
}

__attribute__((noinline)) static void lose_in_dead_frame(void)
{
    volatile uint64_t frame[4096];
    frame[0] = (uint64_t)malloc(51) | TAG;
}

__attribute__((noinline)) static void lose_with_holder(void)
{
    struct holder *holder = sink = malloc(sizeof *holder);
    holder->pointer = malloc(52);
}

__attribute__((noinline)) static void lose_pointing_to_itself(void)
{
    struct holder *holder = sink = malloc(53);
    holder->pointer = holder;
}

__attribute__((noinline)) static void lose_but_for_the_middle(void)
{
    middle = ((uint64_t)malloc(540) + 256) | TAG;
}

__attribute__((noinline)) static void lose_half_overwritten(void)
{
    reused.holder.pointer = malloc(55);
    reused.bytes[23] = reused.bytes[24] = 0;
}

__attribute__((noinline)) static void lose_after_length(void)
{
    volatile uint64_t *before = kept = malloc(24);
    before[0] = (uint64_t)(sink = malloc(24)) - (uint64_t)before;
}

int main(void)
{
    lose_with_holder();
    lose_pointing_to_itself();
    lose_but_for_the_middle();
    lose_half_overwritten();
    lose_after_length();
    lose_in_dead_frame();
    lose_in_freed_block();
    sink = NULL;
    return 0;
}
