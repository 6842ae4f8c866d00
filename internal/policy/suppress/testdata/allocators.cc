// Leaks one block through each allocation function, from a function named after it.
#include <malloc.h>

#include <cstdlib>
#include <new>

static void *volatile sink;

namespace shop {
__attribute__((always_inline)) inline void inlined() { sink = malloc(1); }
void load() { inlined(); }
} // namespace shop

extern "C" {
void use_malloc() { sink = malloc(1); }
void use_calloc() { sink = calloc(1, 1); }
void use_realloc() { sink = realloc(malloc(1), 2), sink = realloc(nullptr, 2); }
void use_reallocarray() { sink = reallocarray(malloc(1), 2, 2), sink = reallocarray(nullptr, 2, 2); }
void use_posix_memalign() { posix_memalign(const_cast<void **>(&sink), 64, 1); }
void use_aligned_alloc() { sink = aligned_alloc(64, 64); }
void use_memalign() { sink = memalign(64, 1); }
void use_valloc() { sink = valloc(1); }
void use__Znwm() { sink = new char; }
void use__ZnamRKSt9nothrow_t() { sink = new (std::nothrow) char[2]; }
}

int main() {
    use_malloc(), use_calloc(), use_realloc(), use_reallocarray(), use_posix_memalign(), use_aligned_alloc();
    use_memalign(), use_valloc(), use__Znwm(), use__ZnamRKSt9nothrow_t(), shop::load();
    sink = nullptr;
}
