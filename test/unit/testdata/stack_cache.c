// usage: stack_cache STACKS DEPTH THREADS
// Lays random stacks out in an array, and looks each up as a hook would, in random order. It fails if the cache ever
// gives the number of another stack. It prints the misses of the last tenth of the lookups, and the bytes in use.
#include <stdio.h>
#include <stdlib.h>

#include "unwind_cache.c"

enum { WORDS = 1 << 18, LOOKUPS = 100000, INNER_FRAMES = 12, WRAPPERS = 3, LARGE_FRAME = WORDS / 2 };

static uintptr_t stack[WORDS];
static struct mt_check checks[MT_MAX_CHECKS], walked[MT_MAX_CHECKS];
static unsigned stack_of_number[MT_CACHED_STACKS];

// Writes the frames of a stack, with garbage between their return addresses. Stacks differ in a few frames, whose sizes
// differ too, and they all end in the same wrappers. Returns the hook's frame.
static const struct mt_frame_link *lay_out(unsigned which, size_t depth) {
    uintptr_t *word = stack + WORDS - LARGE_FRAME;
    for (size_t i = 0; i < depth; i++) {
        size_t bit = i + INNER_FRAMES + WRAPPERS - depth;
        unsigned function = bit < INNER_FRAMES ? which >> 2 * (INNER_FRAMES - 1 - bit) & 3 : 0;
        for (unsigned local = 0; local <= function % 2; local++)
            *--word = (uintptr_t)rand();
        uintptr_t *place = i ? --word : stack + WORDS - 1;
        *place = 0x400000 + i * 16 + function;
        checks[i] = (struct mt_check){place, *place};
    }
    *--word = 0x500000;
    return (const struct mt_frame_link *)(word - 1);
}

static size_t count_kept(size_t depth) {
    size_t kept = 0;
    while (kept < depth && walked[kept].place == checks[kept].place && walked[kept].value == checks[kept].value)
        kept++;
    memcpy(walked, checks, depth * sizeof *checks);
    return kept;
}

static int count_late_misses(struct mt_stack_cache *cache, unsigned stacks, size_t depth) {
    int misses = 0;
    mt_reset_cache(cache, (uintptr_t)stack);
    for (int lookup = 0; lookup < LOOKUPS; lookup++) {
        unsigned which = (unsigned)rand() % stacks;
        const struct mt_frame_link *hook = lay_out(which, depth);
        struct mt_stack *found = mt_find_cached_stack(cache, hook);
        if (!found) {
            misses += lookup >= LOOKUPS / 10 * 9;
            mt_keep_checks(cache, count_kept(depth));
            found = mt_cache_stack(cache, hook, (uintptr_t)(stack + WORDS), checks, depth);
            stack_of_number[found->number] = which;
        }
        if (found->number >= MT_CACHED_STACKS || stack_of_number[found->number] != which) {
            printf("stack %u was taken for another\n", which);
            exit(1);
        }
    }
    return misses;
}

int main(int argc, char **argv) {
    static struct mt_stack_cache cache;
    if (argc != 4)
        return 2;
    // The other threads have grown their caches to the full.
    spent_slots = (uint32_t)(atoi(argv[3]) - 1) * MT_MAX_CACHE_SLOTS;
    int misses = count_late_misses(&cache, (unsigned)atoi(argv[1]), (size_t)atoi(argv[2]));
    printf("%d %u\n", misses, cache.next_line * MT_CACHE_LINE);
    return 0;
}
