#include "hook_clear.h"

#include <string.h>

void mt_clear_used_pages(char *from, char *to, unsigned char fill) {
    while (from < to) {
        char *end = (char *)mt_round_up((uintptr_t)from + 1, mt_page_size());
        size_t bytes = (size_t)((end < to ? end : to) - from);
        if (from[0] != 0 || memcmp(from, from + 1, bytes - 1) != 0)
            memset(from, fill, bytes);
        from += bytes;
    }
}
