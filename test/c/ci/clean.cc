// Leaks nothing, but leaves the blocks that the C and C++ libraries keep for themselves in most tests.
#include <clocale>
#include <cstdio>
#include <iostream>
#include <thread>

int main() {
    setlocale(LC_ALL, "C.UTF-8");
    printf("%d\n", 1);
    std::thread([] { std::cout << 2 << std::endl; }).join();
}
