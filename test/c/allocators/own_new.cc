// A plugin whose operators put a header before each block. It loses one block.
#include <new>

#include "../trees/common.h"

enum { HEADER = 16 };
static volatile int calls;

__attribute__((noinline)) void *operator new(size_t size) {
    calls = calls + 1;
    return static_cast<char *>(malloc(HEADER + size)) + HEADER;
}

void operator delete(void *block) noexcept {
    free(static_cast<char *>(block) - HEADER);
}

void operator delete(void *block, size_t) noexcept {
    operator delete(block);
}

__attribute__((noinline)) static void lose_array() {
    sink = new char[44];
    sink = nullptr;
}

extern "C" void run() {
    calls = 0;
    operator delete(sink = operator new(10));
    lose_array();
    CHECK(calls == 2);
}
