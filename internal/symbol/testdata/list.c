#include "list.h"

volatile int calls;
long table[16] = {1};

static inline __attribute__((always_inline)) void append(const char *label) {
    new_node(label); /* @append */
    calls++;
}

/* gcc -O2 makes a .constprop clone of this. */
static __attribute__((noinline)) void fill(const char *label, int count) {
    for (int i = 0; i < count; i++) {
        append(label); /* @fill */
    }
}

static __attribute__((cold, noinline)) void complain(void) {
    calls++;
}

/* gcc -O2 moves the branch to check.cold. */
__attribute__((noinline)) void check(int count) {
    if (count > 0) {
        complain();
        new_node("cold"); /* @check */
    }
    calls++;
}

int main(int argc, char **argv) {
    (void)argv;
    fill("nested", argc); /* @main */
    check(argc);
    probe("direct"); /* @direct */
    return 0;
}
