/* Builds the name of a case from the strings of a test framework. */
#include <string.h>

#include "hook_cases.h"

/* No name is this long, so a longer length is not that of a string. */
enum { MAX_STRING_BYTES = 1 << 16 };

static void append(struct mt_case *to, uintptr_t text, size_t length) {
    size_t used = strlen(to->name), added = length < MT_MAX_CASE_BYTES - used ? length : MT_MAX_CASE_BYTES - used;
    memcpy(to->name + used, (const char *)text, added);
    to->name[used + added] = 0;
}

void mt_append_text(struct mt_case *to, const char *text) {
    append(to, (uintptr_t)text, strnlen(text, MT_MAX_CASE_BYTES));
}

bool mt_append_c_string(struct mt_case *to, struct mt_peeker *peeker, uintptr_t text) {
    size_t length = mt_peek_length(peeker, text, MT_MAX_CASE_BYTES);
    if (length)
        append(to, text, length);
    return length;
}

/* Nothing says which C++ library a framework was built with, so each one's layout is tried. It fits if its length is
 * that of its text. */
bool mt_append_cxx_string(struct mt_case *to, struct mt_peeker *peeker, uintptr_t string, uintptr_t *end) {
    enum { WORD = sizeof(uintptr_t), MAX_SHORT_LIBCXX = 3 * WORD - 2 };
    uintptr_t first = mt_peek(peeker, string, 0), second = mt_peek(peeker, string, 1);
    size_t short_length = first % 2 ? 0 : first % 256 / 2;
    const struct {
        uintptr_t text;
        size_t length, words;
    } layouts[] = {
        {first, second, 4},                                                   /* libstdc++ */
        {first, mt_peek(peeker, first, -3), 1},                               /* libstdc++'s old ABI */
        {mt_peek(peeker, string, 2), first % 2 ? second : 0, 3},              /* libc++, on the heap */
        {string + 1, short_length <= MAX_SHORT_LIBCXX ? short_length : 0, 3}, /* libc++, in place */
    };
    for (size_t i = 0; i < mt_count(layouts); i++) {
        size_t length = layouts[i].length;
        if (length && length < MAX_STRING_BYTES && mt_peek_length(peeker, layouts[i].text, length + 1) == length) {
            append(to, layouts[i].text, length);
            *end = string + layouts[i].words * WORD;
            return true;
        }
    }
    return false;
}
