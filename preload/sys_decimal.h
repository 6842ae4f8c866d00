/* Writes a number without libc's printf, which is not safe in a hook. */
#pragma once

#include <stdint.h>

enum { MT_DECIMAL_BYTES = 11 };

/* Returns the number's first digit, which lies somewhere in `digits`. */
static inline const char *mt_decimal(uint32_t number, char digits[static MT_DECIMAL_BYTES]) {
    char *first = digits + MT_DECIMAL_BYTES - 1;
    *first = 0;
    do {
        *--first = (char)('0' + number % 10);
        number /= 10;
    } while (number);
    return first;
}
