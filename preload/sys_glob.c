#include "sys_glob.h"

#include <stdint.h>
#include <string.h>

/* Takes one character of UTF-8. The numbers that it returns are in the order of the characters. */
static uint32_t take_character(const char **text) {
    uint32_t character = (unsigned char)*(*text)++;
    while ((**text & 0xc0) == 0x80)
        character = character << 8 | (unsigned char)*(*text)++;
    return character;
}

static bool is_member(const char *members, const char *end, uint32_t character) {
    while (members < end) {
        uint32_t low = take_character(&members), high = low;
        if (members + 1 < end && *members == '-') {
            members++;
            high = take_character(&members);
        }
        if (low <= character && character <= high)
            return true;
    }
    return false;
}

/* Matches the start of the pattern, which is not a star, with the start of the text, and moves past both. */
static bool step(const char **pattern, const char **text) {
    const char *at = *pattern;
    uint32_t character = take_character(text);
    if (at[0] == '[') {
        bool negated = at[1] == '!' || at[1] == '^';
        /* A closing bracket that comes first is a member. */
        const char *members = at + 1 + negated, *end = *members ? strchr(members + 1, ']') : NULL;
        if (end) {
            *pattern = end + 1;
            return is_member(members, end, character) != negated;
        }
    }
    *pattern += at[0] == '\\' && at[1];
    return take_character(pattern) == character || at[0] == '?';
}

bool mt_glob_matches(const char *pattern, const char *text) {
    const char *after_star = NULL, *after_taken = NULL;
    while (*text) {
        if (*pattern == '*') {
            after_star = ++pattern;
            after_taken = text;
        } else if (!*pattern || !step(&pattern, &text)) {
            if (!after_star)
                return false;
            take_character(&after_taken);
            pattern = after_star;
            text = after_taken;
        }
    }
    return !pattern[strspn(pattern, "*")];
}
