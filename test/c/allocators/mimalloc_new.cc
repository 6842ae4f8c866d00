// Replaces the operators with mimalloc's header, and uses its allocator for containers. It is also a plugin, which
// opener.c can run.
#include <mimalloc-new-delete.h>

#include <cstdint>
#include <string>
#include <vector>

#include "../trees/common.h"

using Strings = std::vector<std::string, mi_stl_allocator<std::string>>;
static Strings *volatile kept;
static volatile size_t too_large = SIZE_MAX / 2;

__attribute__((noinline)) static void lose_array() {
    sink = new int[10];
    sink = nullptr;
}

extern "C" void run() {
    kept = new Strings(3, std::string(100, 'x'));
    Strings temporary(50, std::string(100, 'y'));
    mi_free(sink = new char[30]);
    CHECK(!(sink = new (std::nothrow) char[too_large]));
    lose_array();
}

int main() {
    run();
    return 0;
}
