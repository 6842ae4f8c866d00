// Leaves a file stream open and a thread unjoined, through the C++ library.
#include <fstream>
#include <thread>
#include <unistd.h>

static std::ofstream closed_at_exit("first");
std::ofstream *left;
std::thread *forgotten;
static volatile pid_t tid;

int main() {
    std::ifstream scoped("first");
    left = new std::ofstream("second");
    std::thread([] {}).join();
    forgotten = new std::thread([] { tid = gettid(); });
    while (!tid || access(("/proc/self/task/" + std::to_string(tid)).c_str(), F_OK) == 0)
        std::this_thread::yield();
}
