// The cookie of a new[] is as wide as the alignment of its elements. The pointer past it keeps the array and its parts.
// A pointer to a later element does not.
// expect: possible 96 1 in keep_second_element
// expect: definite 96 1 in lose_array

static volatile int closed;

template <int alignment> struct alignas(alignment) Item {
    char *volatile name = new char[20];

    ~Item() { delete[] name; }
};

struct Sample {
    long double value = 0;

    ~Sample() { closed = 1; }
};

static void *volatile kept[8];

__attribute__((noinline)) static void keep()
{
    kept[0] = new Sample[5];
    kept[1] = new Item<16>[1];
    kept[2] = new Item<32>[3];
    kept[3] = new Item<64>[7];
    kept[4] = new Item<4096>[2];
    kept[5] = new Sample[100000];
}

__attribute__((noinline)) static void keep_second_element()
{
    kept[6] = new Sample[5] + 1;
}

__attribute__((noinline)) static void lose_array()
{
    kept[7] = new Sample[5];
    kept[7] = nullptr;
}

int main()
{
    keep();
    keep_second_element();
    lose_array();
    return 0;
}
