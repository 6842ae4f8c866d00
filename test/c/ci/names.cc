// Leaks through several allocation functions, whose frames suppressions name.
#include <cstring>
#include <iostream>

#include "lose.h"

namespace shop {
__attribute__((noinline)) void load(int count) {
    void *volatile block = new int[count];
    block = new long;
    block = strdup("shop");
    block = realloc(block, 50);
    block = aligned_alloc(64, 128);
    block = strdup("cart");
    block = nullptr;
}
} // namespace shop

int main() {
    shop::load(3);
    scrub();
    std::cout << "loaded\n";
}
