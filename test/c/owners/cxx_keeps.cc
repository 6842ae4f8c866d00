// Makes the C++ library allocate for itself. An argument names one thing of the program's to keep.
#include <iostream>
#include <locale>
#include <sstream>
#include <stdexcept>
#include <string>
#include <thread>

#include "common.h"

int main(int count, char **words) {
    const char *kept = count > 1 ? words[1] : "";
    std::ios::sync_with_stdio(false);
    std::cout.iword(50) = 1;
    std::cout << 1.5 << std::endl;
    std::thread([] {}).join();
    try {
        throw std::runtime_error("thrown");
    } catch (const std::exception &) {
    }
    alignas(std::string) static char room[sizeof(std::string)];
    if (is(kept, "string"))
        sink = &(new (room) std::string)->append(100, 'x');
    if (is(kept, "new"))
        sink = new std::ostringstream;
}
