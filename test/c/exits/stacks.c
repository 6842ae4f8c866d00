// The process exits while a thread has almost no stack left. That thread holds a block, which is not lost.
// Usage: stacks WHERE WHAT. Build it with -z now, since the loader's lazy binding needs much stack.
#include "common.h"

#include <alloca.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { STACK_BYTES = 64 << 10, PAGE = 4096, LEFT_TO_WAIT = 512, LEFT_TO_EXIT = 1024 };

static const char *where, *what;
static volatile int ready;
// The lowest address that the thread may use.
static char *bottom;

static void use_up_stack(void) {
    void *volatile held = malloc(21);
    int spins = is(what, "spin"), exits = is(what, "exit"), tid = own_tid();
    volatile char *rest = alloca((char *)__builtin_frame_address(0) - bottom - (exits ? LEFT_TO_EXIT : LEFT_TO_WAIT));
    rest[0] = 0;
    if (exits)
        exit(0);
    for (ready = tid; held;)
        if (!spins)
            pause();
}

static char *map_guarded_stack(size_t bytes) {
    char *guard = mmap(NULL, PAGE + bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(guard != MAP_FAILED && mprotect(guard, PAGE, PROT_NONE) == 0);
    return guard + PAGE;
}

static void run_as_coroutine(void) {
    static ucontext_t coroutine, caller;
    getcontext(&coroutine);
    bottom = map_guarded_stack(STACK_BYTES);
    coroutine.uc_stack = (stack_t){.ss_sp = bottom, .ss_size = STACK_BYTES};
    makecontext(&coroutine, use_up_stack, 0);
    swapcontext(&caller, &coroutine);
}

static void on_signal(int number) {
    (void)number;
    use_up_stack();
}

static void run_as_handler(void) {
    bottom = map_guarded_stack(STACK_BYTES);
    CHECK(sigaltstack(&(stack_t){.ss_sp = bottom, .ss_size = STACK_BYTES}, NULL) == 0);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
}

// A program that gets no signal never notices that its alternate stack is gone.
static void leave_signal_stack_dangling(void) {
    char *stack = map_guarded_stack(STACK_BYTES);
    CHECK(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = STACK_BYTES}, NULL) == 0);
    CHECK(mprotect(stack, STACK_BYTES, PROT_NONE) == 0);
}

static void *work(void *unused) {
    pthread_attr_t attributes;
    size_t bytes;
    CHECK(pthread_getattr_np(pthread_self(), &attributes) == 0);
    pthread_attr_getstack(&attributes, (void **)&bottom, &bytes);
    pthread_attr_destroy(&attributes);
    if (is(where, "dangling"))
        leave_signal_stack_dangling();
    if (is(where, "coroutine"))
        run_as_coroutine();
    else if (is(where, "handler"))
        run_as_handler();
    else
        use_up_stack();
    return unused;
}

int main(int argc, char **argv) {
    pthread_attr_t attributes;
    pthread_t thread;
    CHECK(argc == 3);
    where = argv[1];
    what = argv[2];
    lose_in_thread();
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    if (is(where, "given"))
        pthread_attr_setstack(&attributes, map_guarded_stack(STACK_BYTES), STACK_BYTES);
    CHECK(pthread_create(&thread, &attributes, work, NULL) == 0);
    while (!ready)
        usleep(1000);
    if (is(what, "sleep"))
        await_sleep(&ready);
    return 0;
}
