// new T[0] allocates only a cookie, and returns the address after it. That pointer keeps the array, but not the block
// that follows it. A pointer to the end of any other block keeps nothing.
// expect: definite 512 64 in lose_neighbour
// expect: definite 8 1 in lose_empty
// expect: definite 8 1 in lose_but_for_the_end
// expect: definite 16 1 in lose_filled
// expect: definite 24 1 in lose_owner
// expect: indirect 8 1 in lose_owner
#include <cstdlib>

static volatile int none, closed;

template <int alignment> struct alignas(alignment) Slot {
    ~Slot() { closed = 1; }
};

struct Owner {
    Slot<4> *volatile slots = new Slot<4>[none];
    long rest[2];
};

static void *volatile kept[80], *volatile sink;

__attribute__((noinline)) static void lose_neighbour()
{
    sink = new long(0);
}

__attribute__((noinline)) static void keep()
{
    for (int i = 0; i < 64; i++) {
        kept[i] = new Slot<4>[none];
        lose_neighbour();
    }
    kept[64] = new Slot<16>[none];
    kept[65] = new Slot<64>[none];
    kept[66] = new Owner;
}

__attribute__((noinline)) static void lose_empty()
{
    sink = new Slot<4>[none];
}

__attribute__((noinline)) static void lose_but_for_the_end()
{
    kept[70] = static_cast<char *>(calloc(1, 8)) + 8;
}

__attribute__((noinline)) static void lose_filled()
{
    kept[71] = new long[2]{1, 2} + 2;
}

__attribute__((noinline)) static void lose_owner()
{
    Owner *owner = static_cast<Owner *>(calloc(1, sizeof *owner));
    sink = owner;
    owner->slots = new Slot<4>[none];
}

// An argument leaves out the pointers to ends, which under another allocator may be the starts of other blocks.
int main(int count, char **)
{
    keep();
    if (count == 1) {
        lose_empty();
        lose_but_for_the_end();
        lose_filled();
        lose_owner();
    }
    sink = nullptr;
    return 0;
}
