#include "sys_peek.h"

#include <string.h>

static bool can_read(struct mt_peeker *peeker, uintptr_t address) {
    uintptr_t page = mt_page_start(address);
    if (!page || (~page != peeker->inverted_page && !mt_readable(address)))
        return false;
    peeker->inverted_page = ~page;
    return true;
}

uintptr_t mt_peek(struct mt_peeker *peeker, uintptr_t address, long index) {
    uintptr_t place = address + (uintptr_t)index * sizeof(uintptr_t);
    return address && place % sizeof(uintptr_t) == 0 && can_read(peeker, place) ? *(const uintptr_t *)place : 0;
}

int mt_peek_int(struct mt_peeker *peeker, uintptr_t address, long index) {
    uintptr_t place = address + (uintptr_t)index * sizeof(int);
    return address && place % sizeof(int) == 0 && can_read(peeker, place) ? *(const int *)place : 0;
}

size_t mt_peek_length(struct mt_peeker *peeker, uintptr_t text, size_t max) {
    for (size_t length = 0; length < max; length++) {
        if (!can_read(peeker, text + length))
            return 0;
        if (!*(const char *)(text + length))
            return length;
    }
    return max;
}

bool mt_peek_equals(struct mt_peeker *peeker, uintptr_t text, const char *wanted) {
    size_t length = strlen(wanted);
    return mt_peek_length(peeker, text, length + 1) == length && memcmp((const char *)text, wanted, length) == 0;
}
