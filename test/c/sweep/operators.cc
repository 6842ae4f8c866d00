// Calls the form of new that argv[1] names, with the new-handler that argv[2] names, and prints what happened. With no
// arguments it allocates nothing itself.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>

namespace {

struct alignas(64) Wide {
    char bytes[64];
};

int calls;

void stays() {
    calls++;
    std::free(std::malloc(8)); // A handler's own allocations work.
}

void steps_down() {
    calls++;
    std::set_new_handler(nullptr);
}

void hands_over() {
    calls++;
    std::set_new_handler(steps_down);
}

void throws() {
    calls++;
    throw std::bad_alloc();
}

template <typename T> bool deleted(T *block) {
    delete block;
    return block != nullptr;
}

template <typename T> bool deleted_array(T *block) {
    delete[] block;
    return block != nullptr;
}

bool allocate(const char *form) {
    auto is = [form](const char *name) { return std::strcmp(form, name) == 0; };
    return is("plain")           ? deleted(new int)
           : is("array")         ? deleted_array(new int[4])
           : is("aligned")       ? deleted(new Wide)
           : is("nothrow")       ? deleted(new (std::nothrow) int)
           : is("nothrow array") ? deleted_array(new (std::nothrow) int[4])
                                 : deleted(new (std::nothrow) Wide);
}

const char *outcome_of(const char *form) {
    try {
        return allocate(form) ? "ok" : "null";
    } catch (const std::bad_alloc &) {
        return "bad_alloc";
    }
}

} // namespace

int main(int count, char **words) {
    if (count < 3)
        return 0;
    auto is = [words](const char *name) { return std::strcmp(words[2], name) == 0; };
    std::set_new_handler(is("stays")        ? stays
                         : is("steps down") ? steps_down
                         : is("hands over") ? hands_over
                         : is("throws")     ? throws
                                            : nullptr);
    const char *first = outcome_of(words[1]);
    const char *second = outcome_of(words[1]);
    std::printf("%s after %d, then %s\n", first, calls, second);
}
