// Usage: loops SCENE. Each scene is a marked loop whose name says what is to be reported.
#include <memtrack.h>
#include <unistd.h>

#include <cstdlib>
#include <list>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

std::vector<long> latencies;
std::unordered_map<int, std::string> lru;
std::list<int> order;
void **chain;

__attribute__((noinline)) void note_latency(long value) { latencies.push_back(value); }

__attribute__((noinline)) void append(size_t bytes) {
    void **link = static_cast<void **>(malloc(bytes));
    *link = chain;
    chain = link;
}

static void cache(int key, size_t capacity) {
    lru[key] = std::string(20 + rand() % 200, 'x');
    order.push_back(key);
    if (order.size() > capacity) {
        lru.erase(order.front());
        order.pop_front();
    }
}

__attribute__((noinline)) static void descend(int depth, unsigned path) {
    if (depth == 0)
        append(56);
    else if (path & 1)
        descend(depth - 1, path / 2);
    else {
        descend(depth - 1, path / 2);
        __asm__ volatile("nop");
    }
    __asm__ volatile("");
}

static void drop_chain() {
    while (void **link = chain) {
        chain = static_cast<void **>(*link);
        free(link);
    }
}

template <class Body> static void iterate(const char *loop, Body body) {
    memtrack_iteration_begin(loop);
    body();
    memtrack_iteration_end(loop);
}

int main(int, char **argv) {
    std::string scene = argv[1];
    for (int i = 0; i < (scene == "short" ? 3 : scene == "long" ? 200000 : 3000); i++) {
        if (scene == "vector")
            iterate("vector", [&] { note_latency(i); });
        else if (scene == "early cache" || scene == "late cache")
            iterate("cache", [&] { cache(i, scene == "early cache" ? 200 : 2200); });
        else if (scene == "threads")
            iterate("threads", [] { std::thread(append, 24).join(); });
        else if (scene == "many stacks")
            iterate("parser", [] { descend(12, rand()); });
        else if (scene == "freed by the outer loop") {
            if (i < 10)
                iterate("query", [&] {
                    for (int row = 0; row < (1000 << i) / 32; row++)
                        iterate("row", [] { append(64); });
                    drop_chain();
                });
        } else if (scene == "kept by the outer loop")
            iterate("query", [] {
                iterate("row", [] { append(16); });
                iterate("row", [] { append(16); });
            });
        else if (scene == "two loops") {
            iterate("innocent", [&] { cache(i, 10); });
            iterate("guilty", [] { append(40); });
        } else
            iterate("list", [] { append(1000); });
    }
    if (scene == "exec")
        execl(argv[0], argv[0], "short", nullptr);
    // What is freed in the end has still grown.
    drop_chain();
}
