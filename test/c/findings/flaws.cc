// Each argument makes one flaw other than a heap leak. Build it without optimisation.
#include <pwd.h>
#include <sys/mman.h>

#include <clocale>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <string>

static void mismatch() {
    int *volatile number = new int;
    std::free(number);
}

static void abort_on_double_free() {
    void *volatile block = std::malloc(24);
    std::free(block);
    std::free(block);
    std::abort(); // For an allocator that has not noticed.
}

static void overflow(size_t length) {
    char *volatile block = static_cast<char *>(std::malloc(16));
    std::memset(block, 1, length);
    std::free(block);
}

static void stale_read() {
    volatile int *volatile block = static_cast<int *>(std::malloc(16));
    std::free(const_cast<int *>(block));
    (void)block[1];
}

static void open_files(int count) {
    for (int i = 0; i < count; i++)
        std::fopen("/dev/null", "r");
}

static std::ofstream *volatile kept;

static void open_stream() {
    kept = new std::ofstream("/dev/null");
}

// libc keeps the descriptor of the user database for itself.
static void use_libc() {
    std::setlocale(LC_ALL, "C.UTF-8");
    getpwent();
}

static void lose_mapping() {
    mmap(nullptr, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

int main(int count, char **words) {
    for (int i = 1; i < count; i++) {
        std::string word = words[i];
        if (word == "mismatch")
            mismatch();
        if (word == "abort")
            abort_on_double_free();
        if (word == "overflow")
            overflow(17);
        if (word == "stale")
            stale_read();
        if (word == "file" || word == "files")
            open_files(word == "file" ? 1 : 3);
        if (word == "stream")
            open_stream();
        if (word == "libc")
            use_libc();
        if (word == "mapping")
            lose_mapping();
    }
}
