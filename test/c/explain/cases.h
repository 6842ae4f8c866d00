/* Each program here has several cases, of which its argument picks one. A case loses one block, on the line that has the
 * comment "CASE: HOW HOLDER". */
#ifndef CASES_H
#define CASES_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))

/* A block need not be initialised to be passed to use. */
#if __GNUC__ >= 11
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

/* Keeps the compiler from dropping an allocation or a store, and keeps no copy of the pointer. */
static APART __attribute__((unused)) void use(const void *pointer) {
    __asm__ volatile("" : : "r"(pointer) : "memory");
}

/* The compiler cannot know these values. */
static volatile int yes __attribute__((unused)) = 1, no __attribute__((unused));

struct test_case {
    const char *name;
    void (*run)(void);
};

#define CASE(name) {#name, name}

/* Stale copies on the stack could keep the block from counting as lost. */
static APART void wipe_stack(void) {
    char bytes[16384];
    memset(bytes, 0, sizeof bytes);
    use(bytes);
}

#define MAIN(...)                                                                                                      \
    int main(int argc, char **argv) {                                                                                  \
        static const struct test_case cases[] = {__VA_ARGS__};                                                         \
        for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)                                                      \
            if (argc > 1 && !strcmp(argv[1], cases[i].name))                                                           \
                cases[i].run();                                                                                        \
        wipe_stack();                                                                                                  \
        return 0;                                                                                                      \
    }

#endif
