// Replaces only the plain operators. The standard sends the array, sized and nothrow forms to those too.
#include <new>

#include "../trees/common.h"

#pragma GCC diagnostic ignored "-Wsized-deallocation"

static int news, deletes;

__attribute__((noinline)) void *operator new(size_t size) {
    news++;
    void *volatile block = malloc(size);
    return block;
}

__attribute__((noinline)) void operator delete(void *block) noexcept {
    deletes++;
    free(block);
}

__attribute__((noinline)) static void lose_array() {
    sink = new char[44];
    sink = nullptr;
}

int main() {
    sink = new long;
    delete static_cast<long *>(sink);
    sink = new (std::nothrow) char[9];
    delete[] static_cast<char *>(sink);
    lose_array();
    printf("%d %d\n", news, deletes);
    return 0;
}
