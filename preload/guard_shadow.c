#include "guard_shadow.h"

#include <sys/mman.h>

#include "sys_memory.h"

MT_LARGE uint8_t **mt_shadow_branches[MT_BRANCHES];

/* Returns the node at a place, which it makes if there is none. */
static void *add_node(struct mt_thread_writer *writer, void **place, size_t bytes) {
    void *node = mt_load(place);
    if (node)
        return node;
    /* A node that loses the race stays mapped, because the collector has been told that it is ours. */
    void *made = mt_map_for_guards(writer, bytes, PROT_READ | PROT_WRITE);
    return made && !mt_cas(place, &node, made) ? node : made;
}

/* Returns where an address's leaf belongs, or NULL. */
static void **add_branch(struct mt_thread_writer *writer, uintptr_t address) {
    uintptr_t leaf_number = address >> MT_LEAF_BITS;
    void **branch = add_node(writer, (void **)&mt_shadow_branches[(leaf_number >> MT_BRANCH_BITS) % MT_BRANCHES],
                             sizeof *branch << MT_BRANCH_BITS);
    return branch ? &branch[leaf_number % (1 << MT_BRANCH_BITS)] : NULL;
}

uint8_t *mt_add_shadow(struct mt_thread_writer *writer, uintptr_t address) {
    void **place = add_branch(writer, address);
    if (place)
        add_node(writer, place, MT_LEAF_SPAN / MT_GRANULE);
    return mt_shadow_of(address);
}

/* A leaf that this replaces is all plain, since libc has given up the whole span. */
bool mt_mark_as_slabs(struct mt_thread_writer *writer, uintptr_t address) {
    void **place = add_branch(writer, address);
    if (place)
        mt_store(place, MT_SLAB_LEAF);
    return place;
}

/* Returns the index of the first byte that is not 0, or else a number that is at least the count. It reads whole
 * aligned words, which cannot pass the end of a leaf. */
static size_t first_nonzero(const uint8_t *bytes, size_t count) {
    size_t skipped = (uintptr_t)bytes % 8, index = 0;
    const uint64_t *words = (const uint64_t *)(bytes - skipped);
    uint64_t word = words[0] >> 8 * skipped << 8 * skipped;
    while (!word) {
        if (8 * ++index >= count + skipped)
            return count;
        word = words[index];
    }
    return 8 * index + (size_t)__builtin_ctzll(word) / 8 - skipped;
}

uintptr_t mt_next_marked(uintptr_t start, uintptr_t end) {
    const uintptr_t branch_span = (uintptr_t)MT_LEAF_SPAN << MT_BRANCH_BITS, limit = (uintptr_t)1 << MT_ADDRESS_BITS;
    end = end < limit ? end : limit;
    for (uintptr_t at = start & -(uintptr_t)MT_GRANULE, next; at < end; at = next) {
        const uint8_t *shadow = mt_shadow_of(at);
        next = mt_round_up(at + 1, mt_load(&mt_shadow_branches[at / branch_span]) ? MT_LEAF_SPAN : branch_span);
        if (!shadow)
            continue;
        size_t count = ((next < end ? next : end) - at + MT_GRANULE - 1) / MT_GRANULE;
        size_t index = first_nonzero(shadow, count);
        if (index < count)
            return at + index * MT_GRANULE;
    }
    return 0;
}
