// Runs the scene that argv[1] names. The objects lie in main's frame, and main gives up by returning an error.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <string>

#define NOINLINE __attribute__((noinline))

struct Image {
    int *pixels, *alpha;
    NOINLINE Image() : pixels(new int[100]), alpha(new int[50]) {}
    ~Image() {
        delete[] pixels;
        delete[] alpha;
    }
};

struct Table {
    void *keys, *values;
};

static NOINLINE bool table_init(Table *table) {
    return (table->keys = malloc(100)) && (table->values = malloc(200));
}

static NOINLINE void grow() {
    if (void *block = malloc(8))
        free(block);
    else
        throw std::runtime_error("a message that the exception holds");
}

// An exception that gets here ends in std::terminate.
static NOINLINE void finish(const std::string &name) noexcept {
    puts((name + "-and-a-suffix-that-needs-a-block").c_str());
    std::string local(40, 'x');
    grow();
}

int main(int count, char **words) try {
    if (count > 1 && strcmp(words[1], "constructor") == 0) {
        Image image;
    } else if (count > 1 && strcmp(words[1], "init") == 0) {
        Table table;
        if (!table_init(&table))
            return 1;
        free(table.keys);
        free(table.values);
    } else {
        finish("a-name-that-is-too-long-for-the-string");
    }
} catch (const std::exception &) {
    return 1;
}
