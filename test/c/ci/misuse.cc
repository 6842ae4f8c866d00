// Makes the mistakes that its arguments name, one after another, and then prints "went on".
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wfree-nonheap-object"
#pragma GCC diagnostic ignored "-Wmismatched-new-delete"
#pragma GCC diagnostic ignored "-Wuse-after-free"

static char table[32];

static void free_twice() {
    void *block = malloc(40);
    free(block);
    free(block);
}

static void free_inside() {
    char *block = static_cast<char *>(malloc(2000));
    free(block + 1008);
    free(block);
}

static void free_local() {
    char local[32];
    free(local);
}

static void free_global() {
    free(table + 16);
}

static void mismatch() {
    for (int i = 0; i < 3; i++)
        free(new int);
    delete[] static_cast<char *>(malloc(10));
}

static void delete_smaller() {
    operator delete(operator new(24), 8);
}

static void write_after() {
    volatile int *block = static_cast<int *>(malloc(32));
    block[8] = 1;
    free(const_cast<int *>(block));
}

static void write_before() {
    volatile char *block = static_cast<char *>(malloc(32));
    block[-1] = 1;
    free(const_cast<char *>(block));
}

static void read_freed() {
    volatile long *block = new long[4]();
    delete[] block;
    block[1];
}

static void leave_open() {
    int ends[2];
    for (int i = 0; i < 2; i++)
        open("/dev/null", O_RDONLY);
    socket(AF_UNIX, SOCK_STREAM, 0);
    socket(AF_INET, SOCK_STREAM, 0);
    pipe(ends);
    close(ends[0]);
}

static void in_a_thread() {
    pthread_t thread;
    pthread_create(
        &thread, nullptr, [](void *) -> void * { return free_twice(), nullptr; }, nullptr);
    pthread_join(thread, nullptr);
}

// So many blocks come first that the last two have only canaries.
static void write_unseen() {
    static volatile char *blocks[20000];
    for (auto &block : blocks)
        block = static_cast<char *>(malloc(24));
    blocks[19998][24] = 1;
    free(const_cast<char *>(blocks[19999]));
    blocks[19999][3] = 1;
}

static void write_nowhere() {
    *static_cast<volatile int *>(nullptr) = 1;
}

static void in_a_fork() {
    if (fork() == 0) {
        free_twice();
        _exit(0);
    }
}

int main(int count, char **words) {
    static const struct {
        const char *name;
        void (*make)();
    } mistakes[] = {
        {"twice", free_twice},   {"inside", free_inside}, {"local", free_local},       {"global", free_global},
        {"mismatch", mismatch},  {"after", write_after},  {"before", write_before},    {"freed", read_freed},
        {"open", leave_open},    {"fork", in_a_fork},     {"thread", in_a_thread},     {"unseen", write_unseen},
        {"null", write_nowhere}, {"abort", abort},        {"smaller", delete_smaller},
    };
    for (int i = 1; i < count; i++) {
        if (!strcmp(words[i], "exec"))
            execlp("true", "true", nullptr);
        for (auto &mistake : mistakes)
            if (!strcmp(words[i], mistake.name))
                mistake.make();
    }
    puts("went on");
}
