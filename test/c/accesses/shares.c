/* 60%, 30% and 10% of the accesses go to a member of a heap struct, a global array and a stack buffer.
 * With -DKIND=volatile every access is made; otherwise the compiler may vectorise. With -DSTORES the loops write. */
#include "common.h"

#ifndef KIND
#define KIND
#endif
#ifdef STORES
#define TOUCH(place) ((place) += sum + i)
#else
#define TOUCH(place) (sum += (place))
#endif

enum { COUNT = 512, PASS = 200 };

struct record {
    long id;
    KIND long hot[COUNT];
    long cold[8];
};

KIND long table[COUNT];

static APART long on_heap(struct record *record, int passes) {
    long sum = 0;
    for (int pass = 0; pass < passes; pass++) {
        for (int i = 0; i < COUNT; i++)
            TOUCH(record->hot[i]);
        ESCAPE(record);
    }
    return sum;
}

static APART long on_global(int passes) {
    long sum = 0;
    for (int pass = 0; pass < passes; pass++) {
        for (int i = 0; i < COUNT; i++)
            TOUCH(table[i]);
        ESCAPE(table);
    }
    return sum;
}

static APART long on_stack(int passes) {
    KIND long buffer[COUNT] = {0};
    long sum = 0;
    ESCAPE(buffer);
    for (int pass = 0; pass < passes; pass++) {
        for (int i = 0; i < COUNT; i++)
            TOUCH(buffer[i]);
        ESCAPE(buffer);
    }
    return sum;
}

/* With an argument, the phases have those shares of the time instead, however the compiler has treated each. */
int main(int argc, char **argv) {
    struct record *record = calloc(1, sizeof *record);
    long sum = 0;
    if (argc > 1) {
        int unit = atoi(argv[1]);
        FOR_MS(6 * unit) sum += on_heap(record, PASS);
        FOR_MS(3 * unit) sum += on_global(PASS);
        FOR_MS(unit) sum += on_stack(PASS);
    } else {
        FOR_MS(400) sum += on_heap(record, 6 * PASS) + on_global(3 * PASS) + on_stack(PASS);
    }
    free(record);
    printf("%ld\n", sum);
    return 0;
}
