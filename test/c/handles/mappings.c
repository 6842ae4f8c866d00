// Keeps and loses mappings. Each lost one is made by lose.
#include "scenes.h"

#include <dlfcn.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <ucontext.h>

// No gap between the loader's mappings has room for this, so each mapping lies just below the one before.
enum { PAGE = 4096, BYTES = 64 * PAGE };

#define MAP(address, bytes, flags) (char *)mmap(address, bytes, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | (flags), -1, 0)

static char *volatile kept[8];

APART char *map(void) {
    return MAP(NULL, BYTES, MAP_PRIVATE);
}

APART char *lose(void) {
    return MAP(NULL, BYTES, MAP_PRIVATE);
}

SCENE(never_allocates) {
    lose();
}

SCENE(between_kept_ones) {
    kept[0] = map();
    lose();
    kept[1] = map();
}

SCENE(points_to_itself) {
    char **arena = (char **)lose();
    arena[0] = (char *)arena, arena[1] = arena[0] + 64, arena[2] = arena[0] + BYTES;
}

SCENE(by_the_ends) {
    for (int i = 0; i < 4; i++)
        kept[i] = map() + BYTES;
    kept[4] = map();
    kept[5] = map() + BYTES;
    lose();
}

// The loader points into the last page of the executable's variables, which is no page of the loader's for that.
SCENE(by_the_last_variable) {
    static char *volatile table[2 * PAGE / sizeof(char *)];
    table[sizeof table / sizeof *table - 1] = map() + BYTES;
    lose();
}

// The lost mapping starts where a module ends, and the loader has that address.
SCENE(above_a_module) {
    enum { COUNT = 64 };
    static char *volatile fillers[COUNT];
    // These fill the gaps between the modules, so the next one is loaded just below the last of them.
    for (int i = 0; i < COUNT; i++)
        fillers[i] = map();
    CHECK(dlopen(getenv("PLUGIN"), RTLD_NOW));
    munmap(fillers[COUNT - 1], BYTES);
    fillers[COUNT - 1] = NULL;
    lose();
}

SCENE(by_other_pointers) {
    static volatile struct __attribute__((packed, aligned(8))) { char kind, *pointer; } packed;
    static __thread char *volatile own;
    kept[0] = map() + 12345;
    kept[1] = (char *)((uintptr_t)map() | 0xfffaUL << 48);
    packed.pointer = map();
    own = map();
    CHECK(packed.pointer && own);
    kept[2] = malloc(8);
    *(char **)kept[2] = map();
    kept[3] = MAP(NULL, PAGE, MAP_SHARED);
    *(char **)kept[3] = map();
    lose();
}

SCENE(by_the_kernel) {
    int poll = epoll_create1(0), pair[2];
    CHECK(pipe(pair) == 0 && epoll_ctl(poll, EPOLL_CTL_ADD, pair[0], &(struct epoll_event){.data.ptr = map()}) == 0);
    CHECK(sigaltstack(&(stack_t){map(), 0, BYTES}, NULL) == 0);
    lose();
}

static void *sleep_for_ever(void *unused) {
    for (;;)
        pause();
    return NULL;
}

SCENE(as_stacks) {
    static ucontext_t caller, coroutine;
    pthread_attr_t attributes;
    pthread_t thread;
    CHECK(pthread_attr_init(&attributes) == 0 && pthread_attr_setstack(&attributes, map(), BYTES) == 0);
    CHECK(pthread_create(&thread, &attributes, sleep_for_ever, NULL) == 0);
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){map(), 0, BYTES};
    makecontext(&coroutine, (void (*)(void))swapcontext, 2, &coroutine, &caller);
    swapcontext(&caller, &coroutine);
    coroutine.uc_stack.ss_sp = NULL;
    lose();
}

SCENE(needs_no_pointer) {
    MAP((void *)0x200000000, PAGE, MAP_PRIVATE);
    CHECK(mprotect(map(), PAGE, PROT_READ | PROT_EXEC) == 0);
    lose();
}

SCENE(unmapped) {
    munmap(map(), BYTES);
    char *halves = map();
    munmap(halves, BYTES / 2), munmap(halves + BYTES / 2, BYTES / 2);
    lose();
    unseen(SYS_munmap, (long)map(), BYTES, 0);
}

SCENE(kept_in_parts) {
    kept[0] = map(), kept[1] = map();
    lose();
    munmap(kept[0] + PAGE, PAGE);
    munmap(kept[1], PAGE);
    MAP(kept[0] + 4 * PAGE, PAGE, MAP_PRIVATE | MAP_FIXED);
    kept[2] = mremap(map(), BYTES, 4 * BYTES, MREMAP_MAYMOVE);
}

SCENE(lost_in_parts) {
    char *start = lose();
    munmap(start + PAGE, PAGE);
    MAP(start + 4 * PAGE, PAGE, MAP_PRIVATE | MAP_FIXED);
}

SCENE(remapped) {
    CHECK(mremap(lose(), BYTES, 4 * BYTES, MREMAP_MAYMOVE) != MAP_FAILED);
}

SCENE(forks) {
    char *parents = map();
    pid_t child = fork();
    if (child == 0) {
        lose();
        return;
    }
    reap(child, 0);
    munmap(parents, BYTES);
}

SCENE(holds_a_block) {
    *(void **)lose() = malloc(24);
}
