// Puts a guard region in the middle of each sort of memory, with the only pointer to a block on either side of it, and
// loses one block. Its arguments may be "fork", to do so in a child, "undumpable", and "wait". It exits with 77 if the
// kernel has no guard regions.
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "../trees/common.h"

enum { PAGE = 4096, GUARD_INSTALL = 102, LARGE = 1 << 20, WRITABLE = PROT_READ | PROT_WRITE };

static char in_data[4 * PAGE] = {1}, in_bss[4 * PAGE];
static void *volatile blocks[2];

LOSER(lose, 72)

// Takes at least four pages. Only some kernels can guard memory that is not private and anonymous.
static void guard(void *memory, int may_fail) {
    void *volatile *page = (void *)(((uintptr_t)memory + 2 * PAGE) & -(uintptr_t)PAGE);
    page[-1] = malloc(10);
    page[PAGE / sizeof *page] = malloc(20);
    if (madvise((void *)page, PAGE, GUARD_INSTALL) != 0 && !may_fail)
        _exit(errno == EINVAL ? 77 : 99);
}

static void *idle(void *unused) {
    for (;;)
        pause();
    return unused;
}

// From 2.42 on, glibc puts a guard region at the start of each thread's stack.
static void start_threads(void) {
    pthread_t thread;
    pthread_attr_t small;
    CHECK(pthread_attr_init(&small) == 0 && pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN) == 0);
    CHECK(pthread_create(&thread, &small, idle, NULL) == 0 && pthread_create(&thread, NULL, idle, NULL) == 0);
}

static int has(char **words, const char *word) {
    while (*words && !is(*words, word))
        words++;
    return *words != NULL;
}

int main(int argc, char **argv) {
    (void)argc;
    char on_stack[4 * PAGE];
    CHECK(!has(argv, "undumpable") || prctl(PR_SET_DUMPABLE, 0) == 0);
    start_threads();
    pid_t child = has(argv, "fork") ? fork() : 0;
    if (child != 0) {
        int status;
        CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status));
        return WEXITSTATUS(status);
    }
    guard(in_bss, 0);
    guard(on_stack, 0);
    guard(blocks[0] = malloc(4 * PAGE), 0);
    guard(blocks[1] = malloc(LARGE), 0);
    guard(mmap(NULL, 4 * PAGE, WRITABLE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 0);
    guard(mmap(NULL, LARGE, WRITABLE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 0);
    guard(mmap(NULL, 4 * PAGE, WRITABLE, MAP_SHARED | MAP_ANONYMOUS, -1, 0), 1);
    guard(in_data, 1);
    lose();
    if (has(argv, "wait"))
        await_test("guarded");
    exit(0);
}
