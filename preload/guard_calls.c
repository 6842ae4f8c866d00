/* Each function is checked for the fewest bytes that it must touch, since it may be given a larger bound. Every
 * parameter and result is an integer or a pointer, so all are passed on as words. */
#include "guard_calls.h"

#include <limits.h>
#include <sys/stat.h>

#include "guard.h"
#include "guard_pages.h"
#include "libc_rebind.h"
#include "record_writer.h"
#include "sys_peek.h"

MT_TLS bool mt_is_checking_call;

typedef uintptr_t word;

/* The checks use these, since the plain names may lead to another preloaded library. */
static word (*real_strnlen)(word, word), (*real_wcsnlen)(word, word), (*real_strncmp)(word, word, word),
    (*real_memcmp)(word, word, word);

/* The size of a character, and the bound of a function that takes none. */
enum { NARROW = 1, WIDE = sizeof(wchar_t) };
#define UNBOUNDED (SIZE_MAX / 2 / WIDE)
/* A call that may stop early has no more than this many bytes searched at a time. */
enum { LARGE = 64 << 10 };

/* ---- Ranges ---- */

/* Evaluates an expression in which faults and checked calls are not reported. */
#define QUIETLY(hook, expression)                                                                                      \
    ({                                                                                                                 \
        bool stays_set = mt_is_in_checked_call((hook)->return_address);                                                \
        mt_is_checking_call = true;                                                                                    \
        mt_signal_fence();                                                                                             \
        word value = (expression);                                                                                     \
        mt_signal_fence();                                                                                             \
        mt_is_checking_call = stays_set;                                                                               \
        value;                                                                                                         \
    })

/* Makes the guard pages of a range accessible, since the kernel would fail a system call rather than fault. Returns
 * whether the range has a bad byte. */
static bool open_pages(word start, size_t bytes) {
    enum { MAX_PAGES = 256 };
    word bad = mt_find_bad_byte((const void *)start, bytes), page = mt_page_start(bad);
    for (int i = 0; bad && i < MAX_PAGES && (i == 0 || page - start < bytes); i++, page += mt_page_size())
        mt_open_guard_page(page);
    return bad;
}

struct call {
    const struct mt_frame_link *hook;
    const char *name;
};

static MT_COLD void report(struct call call, word start, size_t bytes, uint64_t flags) {
    /* Inside a hook, libc's allocator copies and clears the memory from which guarded blocks are cut. */
    bool is_allocator = mt_own_writer && mt_own_writer->holder;
    word bad = mt_find_bad_byte((const void *)start, bytes);
    if (!bad || is_allocator || mt_is_in_checked_call(call.hook->return_address))
        return;
    mt_report_call(call.hook, bad, bytes, MT_NOTICE_CALL | flags, call.name);
    open_pages(start, bytes);
}

/* This and the other checks return whether they have found a bad byte. */
MT_INLINE bool check(struct call call, word start, size_t bytes, uint64_t flags) {
    if (mt_likely(!mt_find_bad_byte((const void *)start, bytes)))
        return false;
    report(call, start, bytes, flags);
    return true;
}

MT_INLINE bool reads(struct call call, word start, size_t bytes) {
    return check(call, start, bytes, 0);
}

MT_INLINE bool writes(struct call call, word start, size_t bytes) {
    return check(call, start, bytes, MT_ACCESS_WRITES);
}

MT_INLINE bool copies(struct call call, word to, word from, size_t bytes) {
    bool reads_badly = reads(call, from, bytes);
    return writes(call, to, bytes) || reads_badly;
}

/* Returns how much of a buffer to check, for a call that may transfer very little of it. The search of a large block
 * takes time, unless it has a guard page. */
MT_INLINE size_t checked_part(word start, size_t bytes) {
    return bytes > LARGE && !mt_is_paged(start) && !mt_find_bad_byte((const void *)(start + bytes - 1), 1) ? LARGE
                                                                                                           : bytes;
}

static bool transfers(struct call call, word start, size_t bytes, uint64_t flags) {
    return check(call, start, checked_part(start, bytes), flags);
}

/* Checks what such a call has really transferred, if that is more than was checked before it. */
static bool has_transferred(struct call call, word start, size_t bytes, word result, uint64_t flags) {
    return result <= bytes && result > checked_part(start, bytes) && check(call, start, result, flags);
}

/* Checks the buffers of readv or writev. The kernel refuses a list that cannot be read, so that must not fault here. */
static bool transfers_each(struct call call, word list, word count, uint64_t flags) {
    struct mt_peeker peeker = {0};
    bool is_bad = false;
    for (long i = 0; i < (int)count && (int)count <= IOV_MAX; i++)
        is_bad |= transfers(call, mt_peek(&peeker, list, 2 * i), mt_peek(&peeker, list, 2 * i + 1), flags);
    return is_bad;
}

/* ---- Strings. Lengths and bounds count characters of `unit` bytes. ---- */

MT_INLINE size_t length_of(struct call call, word text, size_t bound, size_t unit) {
    bound = bound < UNBOUNDED ? bound : UNBOUNDED;
    return QUIETLY(call.hook, (unit == WIDE ? real_wcsnlen : real_strnlen)(text, bound));
}

/* Checks a string whose length is known. Its terminator is read only if it lies within the bound. */
MT_INLINE bool reads_up_to(struct call call, word text, size_t length, size_t bound, size_t unit) {
    return reads(call, text, (length + (length < bound)) * unit);
}

MT_INLINE bool reads_text(struct call call, word text, size_t unit) {
    return reads(call, text, (length_of(call, text, UNBOUNDED, unit) + 1) * unit);
}

static bool copies_text(struct call call, word to, word from, size_t unit) {
    return copies(call, to, from, (length_of(call, from, UNBOUNDED, unit) + 1) * unit);
}

static bool copies_and_pads(struct call call, word to, word from, size_t bound, size_t unit) {
    bool reads_badly = reads_up_to(call, from, length_of(call, from, bound, unit), bound, unit);
    return writes(call, to, bound * unit) || reads_badly;
}

static bool appends(struct call call, word to, word from, size_t bound, size_t unit) {
    size_t kept = length_of(call, to, UNBOUNDED, unit), added = length_of(call, from, bound, unit);
    bool reads_badly = reads(call, to, (kept + 1) * unit);
    reads_badly |= reads_up_to(call, from, added, bound, unit);
    return writes(call, to + kept * unit, (added + 1) * unit) || reads_badly;
}

/* Checks a search of a string for a character, which has given `found` or else 0. */
MT_INLINE bool searches(struct call call, word text, word found, size_t unit) {
    return found ? reads(call, text, found - text + unit) : reads_text(call, text, unit);
}

static bool searches_for_text(struct call call, word text, word wanted, word found) {
    size_t length = length_of(call, wanted, UNBOUNDED, NARROW);
    reads(call, wanted, length + 1);
    return found ? reads(call, text, found - text + length) : reads_text(call, text, NARROW);
}

static bool spans(struct call call, word text, word set, size_t length) {
    reads_text(call, set, NARROW);
    return reads(call, text, length + 1);
}

/* The kernel refuses a path that cannot be read, so only one that lies near a block's edge is read here. */
static bool reads_path(struct call call, word path) {
    word bad = mt_find_bad_byte((const void *)path, PATH_MAX);
    return bad && length_of(call, path, bad - path, NARROW) == bad - path && reads_text(call, path, NARROW);
}

static bool reads_path_and_writes(struct call call, word path, word buffer, size_t bytes) {
    bool reads_badly = reads_path(call, path);
    return writes(call, buffer, bytes) || reads_badly;
}

static bool reads_paths(struct call call, word first, word second) {
    bool reads_badly = reads_path(call, first);
    return reads_path(call, second) || reads_badly;
}

/* ---- Comparisons ---- */

enum comparison { MEMORY, TEXT, ANY_CASE };

MT_INLINE uint32_t character_at(word text, size_t index, size_t unit, enum comparison comparison) {
    uint32_t character = unit == WIDE ? ((const uint32_t *)text)[index] : ((const uint8_t *)text)[index];
    return comparison == ANY_CASE && character - 'A' < 26 ? character + ('a' - 'A') : character;
}

/* Returns how many characters two strings share from their starts, in whole steps that libc can compare quickly. */
static size_t skip_equal(word a, word b, size_t bound) {
    enum { STEP = 64 };
    size_t skipped = 0;
    while (bound - skipped > STEP && (int)real_strncmp(a + skipped, b + skipped, STEP) == 0 &&
           real_strnlen(a + skipped, STEP) == STEP)
        skipped += STEP;
    return skipped;
}

/* Returns how many characters a comparison reads. */
MT_INLINE size_t count_compared(word a, word b, size_t bound, size_t unit, enum comparison comparison) {
    enum { LONG_TEXT = 16 };
    for (size_t i = 0; i < bound; i++) {
        if (i == LONG_TEXT && unit == NARROW && comparison != MEMORY)
            i += skip_equal(a + i, b + i, bound - i);
        uint32_t character = character_at(a, i, unit, comparison);
        if (character != character_at(b, i, unit, comparison) || (!character && comparison != MEMORY))
            return i + 1;
    }
    return bound;
}

MT_INLINE bool compares(struct call call, word a, word b, size_t bound, size_t unit, enum comparison comparison) {
    size_t bytes = QUIETLY(call.hook, count_compared(a, b, bound, unit, comparison)) * unit;
    bool reads_badly = reads(call, a, bytes);
    return reads(call, b, bytes) || reads_badly;
}

MT_INLINE bool are_sound(word a, word b, size_t bytes) {
    return !mt_find_bad_byte((const void *)a, bytes) && !mt_find_bad_byte((const void *)b, bytes);
}

/* Returns whether the comparison may come upon a bad byte before its first difference. */
static bool may_reach_bad_byte(word a, word b, size_t bytes) {
    for (; bytes > LARGE && are_sound(a, b, LARGE); a += LARGE, b += LARGE, bytes -= LARGE)
        if ((int)real_memcmp(a, b, LARGE) != 0)
            return false;
    return !are_sound(a, b, bytes);
}

/* libc may read all the bytes, though only those up to the first difference count. */
MT_INLINE bool compares_memory(struct call call, word a, word b, size_t count, size_t unit) {
    if (mt_likely(count * unit <= LARGE && are_sound(a, b, count * unit)))
        return false;
    if (may_reach_bad_byte(a, b, count * unit))
        compares(call, a, b, count, unit, MEMORY);
    return true;
}

/* ---- The functions ----
 *
 * A row has a name, the number of parameters, which are called a to f, and two checks. If the first is false, the
 * call is sound and goes straight on to libc. Otherwise it runs quietly, and the second check follows with its result.
 * Of two names for one function, the first is given to libc's own calls. */
#define FUNCTIONS(X)                                                                                                   \
    X(memcpy, 3, copies(call, a, b, c), 0)                                                                             \
    X(memmove, 3, copies(call, a, b, c), 0)                                                                            \
    X(mempcpy, 3, copies(call, a, b, c), 0)                                                                            \
    X(__mempcpy, 3, copies(call, a, b, c), 0)                                                                          \
    X(__memcpy_chk, 4, copies(call, a, b, c), 0)                                                                       \
    X(__memmove_chk, 4, copies(call, a, b, c), 0)                                                                      \
    X(__mempcpy_chk, 4, copies(call, a, b, c), 0)                                                                      \
    X(wmemcpy, 3, copies(call, a, b, WIDE *c), 0)                                                                      \
    X(wmemmove, 3, copies(call, a, b, WIDE *c), 0)                                                                     \
    X(memset, 3, writes(call, a, c), 0)                                                                                \
    X(__memset_chk, 4, writes(call, a, c), 0)                                                                          \
    X(wmemset, 3, writes(call, a, WIDE *c), 0)                                                                         \
    X(__wmemset_chk, 4, writes(call, a, WIDE *c), 0)                                                                   \
    X(strcpy, 2, copies_text(call, a, b, NARROW), 0)                                                                   \
    X(stpcpy, 2, copies_text(call, a, b, NARROW), 0)                                                                   \
    X(__stpcpy, 2, copies_text(call, a, b, NARROW), 0)                                                                 \
    X(__strcpy_chk, 3, copies_text(call, a, b, NARROW), 0)                                                             \
    X(wcscpy, 2, copies_text(call, a, b, WIDE), 0)                                                                     \
    X(__wcscpy_chk, 3, copies_text(call, a, b, WIDE), 0)                                                               \
    X(strncpy, 3, copies_and_pads(call, a, b, c, NARROW), 0)                                                           \
    X(stpncpy, 3, copies_and_pads(call, a, b, c, NARROW), 0)                                                           \
    X(wcsncpy, 3, copies_and_pads(call, a, b, c, WIDE), 0)                                                             \
    X(strcat, 2, appends(call, a, b, UNBOUNDED, NARROW), 0)                                                            \
    X(__strcat_chk, 3, appends(call, a, b, UNBOUNDED, NARROW), 0)                                                      \
    X(wcscat, 2, appends(call, a, b, UNBOUNDED, WIDE), 0)                                                              \
    X(strncat, 3, appends(call, a, b, c, NARROW), 0)                                                                   \
    X(__strncat_chk, 4, appends(call, a, b, c, NARROW), 0)                                                             \
    X(wcsncat, 3, appends(call, a, b, c, WIDE), 0)                                                                     \
    X(memcmp, 3, compares_memory(call, a, b, c, NARROW), 0)                                                            \
    X(bcmp, 3, compares_memory(call, a, b, c, NARROW), 0)                                                              \
    X(__memcmpeq, 3, compares_memory(call, a, b, c, NARROW), 0)                                                        \
    X(wmemcmp, 3, compares_memory(call, a, b, c, WIDE), 0)                                                             \
    X(strcmp, 2, compares(call, a, b, UNBOUNDED, NARROW, TEXT), 0)                                                     \
    X(strncmp, 3, compares(call, a, b, c, NARROW, TEXT), 0)                                                            \
    X(strcasecmp, 2, compares(call, a, b, UNBOUNDED, NARROW, ANY_CASE), 0)                                             \
    X(strncasecmp, 3, compares(call, a, b, c, NARROW, ANY_CASE), 0)                                                    \
    X(wcscmp, 2, compares(call, a, b, UNBOUNDED, WIDE, TEXT), 0)                                                       \
    X(wcsncmp, 3, compares(call, a, b, c, WIDE, TEXT), 0)                                                              \
    X(strlen, 1, true, reads(call, a, result + 1))                                                                     \
    X(wcslen, 1, true, reads(call, a, (result + 1) * WIDE))                                                            \
    X(strnlen, 2, true, reads_up_to(call, a, result, b, NARROW))                                                       \
    X(wcsnlen, 2, true, reads_up_to(call, a, result, b, WIDE))                                                         \
    X(strchr, 2, true, searches(call, a, result, NARROW))                                                              \
    X(index, 2, true, searches(call, a, result, NARROW))                                                               \
    X(strchrnul, 2, true, searches(call, a, result, NARROW))                                                           \
    X(rawmemchr, 2, true, searches(call, a, result, NARROW))                                                           \
    X(wcschr, 2, true, searches(call, a, result, WIDE))                                                                \
    X(strrchr, 2, reads_text(call, a, NARROW), 0)                                                                      \
    X(rindex, 2, reads_text(call, a, NARROW), 0)                                                                       \
    X(wcsrchr, 2, reads_text(call, a, WIDE), 0)                                                                        \
    X(memchr, 3, true, reads(call, a, result ? result - a + 1 : c))                                                    \
    X(wmemchr, 3, true, reads(call, a, result ? result - a + WIDE : WIDE *c))                                          \
    X(memrchr, 3, true, reads(call, result ? result : a, result ? a + c - result : c))                                 \
    X(strstr, 2, true, searches_for_text(call, a, b, result))                                                          \
    X(strcasestr, 2, true, searches_for_text(call, a, b, result))                                                      \
    X(strspn, 2, true, spans(call, a, b, result))                                                                      \
    X(strcspn, 2, true, spans(call, a, b, result))                                                                     \
    X(strpbrk, 2, true, spans(call, a, b, result ? result - a : length_of(call, a, UNBOUNDED, NARROW)))                \
    X(fwrite, 4, reads(call, a, (b * c)), 0)                                                                           \
    X(fwrite_unlocked, 4, reads(call, a, (b * c)), 0)                                                                  \
    X(fread_unlocked, 4, open_pages(a, checked_part(a, b *c)), writes(call, a, (b * result)))                          \
    X(fread, 4, open_pages(a, checked_part(a, b *c)), writes(call, a, (b * result)))                                   \
    X(write, 3, transfers(call, b, c, 0) || c > LARGE, has_transferred(call, b, c, result, 0))                         \
    X(writev, 3, transfers_each(call, b, c, 0), 0)                                                                     \
    X(pwrite, 4, transfers(call, b, c, 0) || c > LARGE, has_transferred(call, b, c, result, 0))                        \
    X(pwrite64, 4, transfers(call, b, c, 0) || c > LARGE, has_transferred(call, b, c, result, 0))                      \
    X(send, 4, transfers(call, b, c, 0) || c > LARGE, has_transferred(call, b, c, result, 0))                          \
    X(sendto, 6, transfers(call, b, c, 0) || c > LARGE, has_transferred(call, b, c, result, 0))                        \
    X(read, 3, transfers(call, b, c, MT_ACCESS_WRITES) || c > LARGE,                                                   \
      has_transferred(call, b, c, result, MT_ACCESS_WRITES))                                                           \
    X(readv, 3, transfers_each(call, b, c, MT_ACCESS_WRITES), 0)                                                       \
    X(pread, 4, transfers(call, b, c, MT_ACCESS_WRITES) || c > LARGE,                                                  \
      has_transferred(call, b, c, result, MT_ACCESS_WRITES))                                                           \
    X(pread64, 4, transfers(call, b, c, MT_ACCESS_WRITES) || c > LARGE,                                                \
      has_transferred(call, b, c, result, MT_ACCESS_WRITES))                                                           \
    X(recv, 4, transfers(call, b, c, MT_ACCESS_WRITES) || c > LARGE,                                                   \
      has_transferred(call, b, c, result, MT_ACCESS_WRITES))                                                           \
    X(recvfrom, 6, transfers(call, b, c, MT_ACCESS_WRITES) || c > LARGE,                                               \
      has_transferred(call, b, c, result, MT_ACCESS_WRITES))                                                           \
    X(open, 3, reads_path(call, a), 0)                                                                                 \
    X(open64, 3, reads_path(call, a), 0)                                                                               \
    X(openat, 4, reads_path(call, b), 0)                                                                               \
    X(openat64, 4, reads_path(call, b), 0)                                                                             \
    X(__open_2, 2, reads_path(call, a), 0)                                                                             \
    X(__open64_2, 2, reads_path(call, a), 0)                                                                           \
    X(fopen, 2, reads_path(call, a), 0)                                                                                \
    X(fopen64, 2, reads_path(call, a), 0)                                                                              \
    X(access, 2, reads_path(call, a), 0)                                                                               \
    X(mkdir, 2, reads_path(call, a), 0)                                                                                \
    X(chmod, 2, reads_path(call, a), 0)                                                                                \
    X(opendir, 1, reads_path(call, a), 0)                                                                              \
    X(chdir, 1, reads_path(call, a), 0)                                                                                \
    X(rmdir, 1, reads_path(call, a), 0)                                                                                \
    X(unlink, 1, reads_path(call, a), 0)                                                                               \
    X(remove, 1, reads_path(call, a), 0)                                                                               \
    X(rename, 2, reads_paths(call, a, b), 0)                                                                           \
    X(symlink, 2, reads_paths(call, a, b), 0)                                                                          \
    X(stat, 2, reads_path_and_writes(call, a, b, sizeof(struct stat)), 0)                                              \
    X(stat64, 2, reads_path_and_writes(call, a, b, sizeof(struct stat)), 0)                                            \
    X(lstat, 2, reads_path_and_writes(call, a, b, sizeof(struct stat)), 0)                                             \
    X(lstat64, 2, reads_path_and_writes(call, a, b, sizeof(struct stat)), 0)                                           \
    X(readlink, 3, reads_path_and_writes(call, a, b, c), 0)

#define WORDS_1(type) type a
#define WORDS_2(type) WORDS_1(type), type b
#define WORDS_3(type) WORDS_2(type), type c
#define WORDS_4(type) WORDS_3(type), type d
#define WORDS_6(type) WORDS_4(type), type e, type f

#define DEFINE(name, count, before, after)                                                                             \
    static word (*real_##name)(WORDS_##count(word));                                                                   \
    static word checked_##name(WORDS_##count(word)) {                                                                  \
        struct call call = {MT_THIS_FRAME, #name};                                                                     \
        if (!(before))                                                                                                 \
            return real_##name(WORDS_##count());                                                                       \
        word result = QUIETLY(call.hook, real_##name(WORDS_##count()));                                                \
        (void)(after);                                                                                                 \
        return result;                                                                                                 \
    }
FUNCTIONS(DEFINE)

/* Adds a function to a list, and returns libc's. A table in its place would cost every host two relocations for each.
 */
static __attribute__((noinline)) void *add(struct mt_rebinding *entry, const char *name, void *checked) {
    *entry = (struct mt_rebinding){name, checked};
    return mt_symbol_in(mt_libc, name);
}

void mt_check_libc_calls(void) {
#define INDEX(name, ...) INDEX_##name,
    enum { FUNCTIONS(INDEX) COUNT };
    struct mt_rebinding list[COUNT];
#define ADD(name, ...) real_##name = add(&list[INDEX_##name], #name, checked_##name);
    FUNCTIONS(ADD)
    mt_rebind_references(mt_libc, list, COUNT);
    mt_rebind_indirect_calls(mt_libc, list, COUNT);
    mt_rebind_definitions(mt_libc, list, COUNT);
}
