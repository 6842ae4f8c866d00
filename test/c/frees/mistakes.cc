// Makes the mistake that the first argument names. With a second argument, the blocks are young.
#include <dlfcn.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <new>

#include "../young/busy.h"
#include "memtrack.h"

#pragma GCC diagnostic ignored "-Wmismatched-new-delete"

#define KEPT extern "C" __attribute__((noinline))

KEPT char *make(size_t size) { return (char *)malloc(size); }
KEPT void first_free(void *block) { free(block); }
KEPT void drop(void *block) { free(block); }
KEPT void grow(void *block) { free(realloc(block, 4000)); }

KEPT void twice() {
    char *block = make(24);
    first_free(block);
    drop(block);
}

KEPT void twice_large() {
    char *block = make(1 << 20);
    first_free(block);
    drop(block);
}

// The address has been a young block's, and then that of a block which cannot be young.
extern "C" void __lsan_disable() __attribute__((weak));
KEPT void twice_reused() {
    free(malloc(24));
    __lsan_disable();
    twice();
}

KEPT void *free_in_thread(void *block) {
    first_free(block);
    return nullptr;
}

KEPT void twice_in_threads() {
    char *block = make(24);
    pthread_t thread;
    pthread_create(&thread, nullptr, free_in_thread, block);
    pthread_join(thread, nullptr);
    drop(block);
}

static void in_child(void (*action)(void *), void *block) {
    if (fork() == 0) {
        action(block);
        _exit(0);
    }
    wait(nullptr);
}

KEPT void twice_over_fork() {
    char *block = make(24);
    first_free(block);
    in_child(drop, block);
}

KEPT void twice_in_child() {
    in_child([](void *block) { first_free(block), drop(block); }, make(24));
}

KEPT void mismatch_over_fork() {
    int *number = new int;
    in_child(drop, number);
    delete number;
}

KEPT void resize_freed() {
    char *block = make(24);
    first_free(block);
    grow(block);
    // libc may have taken the block without a word.
    _exit(0);
}

KEPT void inside() { drop(make(1000) + 608); }
KEPT void unaligned() { drop(make(24) + 1); }

KEPT void inside_freed() {
    char *block = make(1000);
    first_free(block);
    drop(block + 608);
}

static char variable[64];
KEPT void not_heap() { drop(variable + 16); }
KEPT void local() {
    char array[64] = "";
    drop(array + 16);
}
KEPT void unmapped() { drop((void *)0x1230); }
KEPT void garbage() { drop((void *)0xdeadbeefdeadbee0); }

KEPT void free_new() { drop(new int); }
KEPT void resize_new() { grow(new (std::nothrow) int); }
KEPT void delete_malloc() { delete (int *)make(4); }
KEPT void delete_array() { delete new char[10]; }
KEPT void delete_scalar() { delete[] new int; }
KEPT void delete_strdup() { delete[] strdup(getenv("PATH") ? "abc" : "xyz"); }

struct Base { long a; };
struct Derived : Base { long b; };
KEPT void delete_base() { delete (Base *)new Derived; }

struct Counted { ~Counted() { getpid(); } };
KEPT void delete_cookie() { delete new Counted[3]; }

KEPT void repeated() {
    memtrack_set_test("repeats");
    for (int i = 0; i < 5; i++)
        drop(i % 2 ? (void *)new int : new char[4]);
    memtrack_set_test(nullptr);
}

KEPT void before_exec() {
    free_new();
    execlp("true", "true", nullptr);
}

extern "C" void __lsan_do_leak_check() __attribute__((weak));
KEPT void after_check() {
    __lsan_do_leak_check();
    free_new();
}

// Every call of drop has a stack of its own.
KEPT void branch(int depth) {
    if (!depth)
        return free_new();
    branch(depth - 1);
    branch(depth - 1);
}
KEPT void everywhere() { branch(10); }

// Each free has a stack of its own, and the last one is made twice. These blocks are too large to be young.
KEPT void free_leaves(int depth, bool is_last) {
    if (!depth) {
        char *block = make(1 << 14);
        first_free(block);
        return is_last ? drop(block) : (void)0;
    }
    free_leaves(depth - 1, false);
    free_leaves(depth - 1, is_last);
}
KEPT void twice_late() {
    free_leaves(15, false);
    free_leaves(5, true);
}

KEPT void twice_sampled() {
    char *block = make(1000);
    first_free(block);
    drop(block);
}

int main(int argc, char **argv) {
    if (argc > 2)
        become_busy();
    ((void (*)())dlsym(RTLD_DEFAULT, argv[1]))();
}
