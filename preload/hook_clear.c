#include "hook_clear.h"

static bool is_zero(const char *from, size_t bytes) {
    return from[0] == 0 && memcmp(from, from + 1, bytes - 1) == 0;
}

void mt_clear_range(char *from, char *to) {
    while (from < to) {
        char *end = (char *)mt_round_up((uintptr_t)from + 1, MT_PAGE);
        size_t bytes = (size_t)((end < to ? end : to) - from);
        if (!is_zero(from, bytes))
            memset(from, mt_state.fill, bytes);
        from += bytes;
    }
}
