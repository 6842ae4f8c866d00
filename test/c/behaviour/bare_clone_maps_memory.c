// A task of clone(CLONE_VM) shares its creator's thread-local variables. It may not call malloc, but it may map memory.
// cflags: -O1 -g -fno-builtin
// expect: none
#define _GNU_SOURCE
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum { PAGE = 4096, WRITABLE = PROT_READ | PROT_WRITE, ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS };

static volatile int done;

static int moves_a_mapping(void)
{
    char *from = mmap(NULL, PAGE, WRITABLE, ANONYMOUS, -1, 0), *to = mmap(NULL, 2 * PAGE, PROT_NONE, ANONYMOUS, -1, 0);
    *from = 7;
    return mremap(from, PAGE, 2 * PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, to) == to && *to == 7 && munmap(to, 2 * PAGE) == 0;
}

static int map_for_a_while(void *unused)
{
    int failures = unused != NULL;
    for (int i = 0; i < 20000; i++)
        failures += !moves_a_mapping();
    done = 1;
    return failures != 0;
}

int main(void)
{
    static char stack[1 << 16] __attribute__((aligned(16)));
    int status = 1, child = clone(map_for_a_while, stack + sizeof stack, CLONE_VM | SIGCHLD, NULL);
    while (child > 0 && !done)
        free(malloc(40));
    waitpid(child, &status, 0);
    int refused = mremap(stack + 1, PAGE, PAGE, 0) == MAP_FAILED && errno == EINVAL && munmap(NULL, -PAGE) < 0 && errno == EINVAL;
    puts(status == 0 && refused && moves_a_mapping() ? "ok" : "a mapping went wrong");
    return 0;
}
