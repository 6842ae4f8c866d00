// The allocation of 22 bytes is the one to fail. That loses a block, after which the program gives up on purpose.
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <unistd.h>

#include <cassert>
#include <cstdlib>
#include <cstring>
#include <new>

#define NOINLINE __attribute__((noinline))

static const char *way, *handler;
static sigjmp_buf recovery;
static void *volatile sink, *volatile nothing;

static bool is(const char *name, const char *word = way) {
    return strcmp(word, name) == 0;
}

static NOINLINE void use(void *block) {
    asm volatile("" : : "r"(block) : "memory");
}

// It leaves copies of the pointer all over its frame.
static NOINLINE bool lose() {
    void *volatile copies[400];
    void *first = malloc(11);
    for (auto &copy : copies)
        copy = first;
    void *second = malloc(22);
    use(second);
    if (!second)
        return false;
    free(second);
    free(first);
    return true;
}

// While it crashes, only its red zone has the pointer.
static NOINLINE void crash_in_leaf() {
    void *volatile only = sink;
    sink = nullptr;
    *(volatile char *)nothing = 1;
    sink = only;
}

static NOINLINE void give_up() {
    if (is("raise"))
        raise(SIGABRT);
    else if (is("kill"))
        kill(getpid(), SIGABRT);
    else if (is("throw"))
        throw std::bad_alloc();
    else if (is("new"))
        sink = new char[(size_t)1 << 50];
    else if (is("crash"))
        *(volatile char *)nothing = 1;
    else if (is("strlen"))
        sink = (void *)strlen((char *)nothing);
    else if (is("leaf") && (sink = malloc(55)))
        crash_in_leaf();
    assert(!is("assert"));
    if (is("abort"))
        abort();
}

static void on_abort(int number) {
    if (is("exits", handler))
        _exit(3);
    if (is("jumps", handler))
        siglongjmp(recovery, 1);
    if (is("raises-again", handler) || is("aborts-again", handler))
        signal(number, SIG_DFL);
    if (is("raises-again", handler))
        raise(number);
    if (is("aborts-again", handler))
        abort();
}

static pthread_barrier_t holding;

static void *hold(void *) {
    void *block = malloc(44);
    pthread_barrier_wait(&holding);
    for (;;) {
        sink = malloc(1);
        free(sink);
        use(block);
    }
}

int main(int count, char **arguments) {
    static char signal_stack[1 << 16];
    way = arguments[1], handler = arguments[2];
    struct sigaction action = {};
    action.sa_handler = is("ignored", handler) ? SIG_IGN : on_abort;
    if (count > 3) {
        stack_t stack = {signal_stack, 0, sizeof signal_stack};
        sigaltstack(&stack, nullptr);
        action.sa_flags = SA_ONSTACK;
    }
    if (!is("none", handler) && !is("threaded", handler))
        sigaction(SIGABRT, &action, nullptr);
    if (sigsetjmp(recovery, 1))
        return 3;
    void *held = malloc(33);
    bool is_done = lose();
    if (is("threaded", handler)) {
        pthread_t thread;
        pthread_barrier_init(&holding, nullptr, 2);
        pthread_create(&thread, nullptr, hold, nullptr);
        pthread_barrier_wait(&holding);
    }
    if (!is_done)
        give_up();
    use(held);
    free(held);
}
