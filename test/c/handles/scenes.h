// A program of scenes runs the one that its first argument names.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/syscall.h>

#include "../trees/common.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

#define APART __attribute__((noipa, unused)) static

static void (*chosen_scene)(void);

#define SCENE(name)                                                                                                    \
    APART void name(void);                                                                                             \
    __attribute__((constructor)) static void offer_##name(int argc, char **argv) {                                     \
        chosen_scene = is(argv[1], #name) ? name : chosen_scene;                                                       \
    }                                                                                                                  \
    APART void name(void)

int main(void) {
    CHECK(chosen_scene);
    chosen_scene();
    return 0;
}

// A system call that no hook can see.
static inline long unseen(long number, long a, long b, long c) {
    __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c) : "rcx", "r11", "memory");
    return number;
}
