/* A block lies in a chunk of libc's like this:
 *
 *   | padding, if aligned | header: sealed size, canary | the block | canary, to a granule's end and a word more |
 *
 * A freed block keeps its contents, so that a program which reads it goes on as it would natively. Its header then has
 * two checksums, which tell whether it was written to, and where.
 *
 * A damaged block is never given back to libc, whose own records beside it may be damaged too. */
#include "guard_canary.h"

#include <string.h>

#include "guard_shadow.h"
#include "libc_next.h"

struct header {
    uint64_t first, second;
};

enum { HEADER_BYTES = sizeof(struct header), TRAILER_BYTES = 8 };

/* The shadow of a header has MT_SHADOW_FRONT, these flags, and the logarithm of the block's alignment in granules. */
enum { IS_FREED = 0x40, IS_CONDEMNED = 0x20, ALIGNMENT_FIELD = 0x1f };

/* The quarantine has a queue for each class of size, so that one large block does not push out thousands of small ones.
 * A class's blocks are up to four times as large as those of the one before, and its queue is a quarter as long. */
enum { CLASSES = 6, SMALLEST_CLASS_BITS = 7, LONGEST_QUEUE = 8192 };
enum { MAX_QUARANTINED_BYTES = 1 << (SMALLEST_CLASS_BITS + 2 * (CLASSES - 1)) };
/* An entry of a queue has the number of the block's first granule, and above it the size. */
enum { ENTRY_SIZE_SHIFT = MT_ADDRESS_BITS - 4 };

/* A smaller block always moves when it is resized, which exposes the pointers to its old place. */
enum { MIN_GROWN_BYTES = 16 << 10 };

static struct mt_allocator real;
static MT_LARGE uint64_t queues[2 * LONGEST_QUEUE];
static uint32_t cursors[CLASSES];
/* Counts the threads that are reading blocks which are not theirs. Meanwhile no block is given back to libc. A
 * thread that is about to give one back first marks it, then has a fence, and then reads this. */
static uint32_t checkers;

void mt_prepare_canaries(void) {
    real = mt_next;
}

MT_INLINE struct header *header_of(uintptr_t start) {
    return (struct header *)start - 1;
}

MT_INLINE uint8_t *front_of(uintptr_t start) {
    return mt_shadow_of(start - HEADER_BYTES);
}

MT_INLINE size_t alignment_in(uint8_t front) {
    return (size_t)MT_GRANULE << (front & ALIGNMENT_FIELD);
}

MT_INLINE uintptr_t back_of(struct mt_guarded_block block) {
    return mt_round_up(block.start + block.size, MT_GRANULE);
}

MT_INLINE size_t chunk_bytes(size_t size, size_t alignment) {
    return alignment + mt_round_up(size, MT_GRANULE) + TRAILER_BYTES;
}

/* ---- The edges ---- */

/* Any change to a sealed size makes it far too large, since the two factors are inverses. */
MT_INLINE uint64_t seal(size_t size) {
    return ~size * 0x9e3779b97f4a7c15ULL;
}

MT_INLINE size_t unseal(uint64_t word) {
    return ~(word * 0xf1de83e19937733dULL);
}

/* Returns the shadow of a byte in a block whose header has the shadow `front`. */
MT_INLINE uint8_t *shadow_beside(uint8_t *front, uintptr_t start, uintptr_t address) {
    bool is_near = mt_in_one_leaf(start - HEADER_BYTES, address);
    return mt_likely(is_near) ? front + 1 + (address - start) / MT_GRANULE : mt_shadow_of(address);
}

/* Makes a live block. Its header's mark comes last, because a checker takes that to mean that the canaries are set. */
MT_INLINE bool set_edges(struct mt_thread_writer *writer, uintptr_t start, size_t size, size_t alignment) {
    uintptr_t end = start + size, back = mt_round_up(end, MT_GRANULE);
    uint8_t *front = front_of(start);
    if (mt_unlikely(!front || !mt_in_one_leaf(start - HEADER_BYTES, back))) {
        front = mt_add_shadow(writer, start - HEADER_BYTES);
        if (!front || !mt_add_shadow(writer, end) || !mt_add_shadow(writer, back))
            return false;
    }
    const uint64_t canary = MT_CANARY_WORD;
    *header_of(start) = (struct header){seal(size), canary};
    memcpy((void *)end, &canary, sizeof canary);
    memcpy((void *)(back - end > sizeof canary ? back - sizeof canary : back), &canary, sizeof canary);
    memcpy((void *)back, &canary, sizeof canary);
    *shadow_beside(front, start, end) = size % MT_GRANULE;
    *shadow_beside(front, start, back) = MT_SHADOW_BACK;
    mt_store(front, MT_SHADOW_FRONT | __builtin_ctzl(alignment / MT_GRANULE));
    return true;
}

MT_INLINE void clear_edges(uint8_t *front, struct mt_guarded_block block) {
    mt_store(front, MT_SHADOW_PLAIN);
    *shadow_beside(front, block.start, block.start + block.size) = MT_SHADOW_PLAIN;
    *shadow_beside(front, block.start, back_of(block)) = MT_SHADOW_PLAIN;
}

MT_INLINE bool has_word(uintptr_t address, uint64_t expected) {
    uint64_t word;
    memcpy(&word, (const void *)address, sizeof word);
    return word == expected;
}

/* Returns the address of a byte that has changed in one of a live block's canaries, or 0. */
MT_INLINE uintptr_t find_damage(struct mt_guarded_block block) {
    uintptr_t end = block.start + block.size, back = back_of(block), header = block.start - HEADER_BYTES;
    if (mt_unlikely(!has_word(end, MT_CANARY_WORD) || !has_word(back, MT_CANARY_WORD) ||
                    !has_word(back - end > 8 ? back - 8 : back, MT_CANARY_WORD)))
        return mt_first_damage(end, back + TRAILER_BYTES);
    uint64_t change = header_of(block.start)->first ^ seal(block.size);
    if (mt_unlikely(change))
        return header + (unsigned)__builtin_ctzll(change) / 8;
    return mt_likely(has_word(header + 8, MT_CANARY_WORD)) ? 0 : mt_first_damage(header + 8, block.start);
}

/* Tells whether the block before this one has overflowed so far that it could have damaged this one's header. */
static bool follows_overflow(uintptr_t start) {
    uintptr_t trailer = start - HEADER_BYTES - MT_GRANULE;
    return mt_read_shadow(trailer) == MT_SHADOW_BACK && !has_word(trailer, MT_CANARY_WORD);
}

static MT_COLD void condemn(const struct mt_inspection *inspection, struct mt_guarded_block block, uintptr_t damage) {
    mt_condemn_canary_block(block.start);
    if (damage >= block.start || !follows_overflow(block.start))
        mt_report_damage(inspection, damage, block);
}

void mt_condemn_canary_block(uintptr_t start) {
    uint8_t *front = front_of(start), value = mt_load(front);
    while (value & MT_SHADOW_FRONT && !mt_cas(front, &value, value | IS_CONDEMNED))
        continue;
}

/* ---- Finding blocks ---- */

/* Returns the size of a block by its shadow alone. That of a freed block is rounded up. */
static size_t measure(uintptr_t start) {
    uintptr_t at = mt_next_marked(start, UINTPTR_MAX);
    while (mt_read_shadow(at) == MT_SHADOW_FREED)
        at += MT_GRANULE;
    return at - start + mt_read_shadow(at) % MT_GRANULE;
}

struct mt_guarded_block mt_canary_block_at(uintptr_t start) {
    const uint8_t *front = start % MT_GRANULE || start >> MT_ADDRESS_BITS ? NULL : front_of(start);
    uint8_t value = front ? mt_load(front) : MT_SHADOW_PLAIN;
    if (mt_unlikely(!(value & MT_SHADOW_FRONT)))
        return (struct mt_guarded_block){0};
    size_t size = value & IS_FREED ? SIZE_MAX : unseal(header_of(start)->first);
    if (mt_unlikely(size >> (MT_ADDRESS_BITS - 8)))
        size = measure(start);
    return (struct mt_guarded_block){start, size, value & IS_FREED};
}

struct mt_guarded_block mt_canary_block_near(uintptr_t address) {
    uintptr_t at = address & -(uintptr_t)MT_GRANULE;
    if (mt_read_shadow(at) == MT_SHADOW_PLAIN)
        return (struct mt_guarded_block){0};
    while (at && !(mt_read_shadow(at) & MT_SHADOW_FRONT))
        at = mt_shadow_of(at) ? at - MT_GRANULE
                              : (at & -(uintptr_t)MT_LEAF_SPAN) - (at >= MT_LEAF_SPAN ? MT_GRANULE : 0);
    /* The caller may not own the block, so its memory could go at any moment. Only the shadow is read. */
    return (struct mt_guarded_block){at ? at + HEADER_BYTES : 0, 0, mt_read_shadow(at) & IS_FREED};
}

uintptr_t mt_find_bad_byte_by_shadow(uintptr_t start, uintptr_t end) {
    uintptr_t granule = mt_next_marked(start, end);
    if (mt_likely(!granule))
        return 0;
    uint8_t value = mt_read_shadow(granule);
    uintptr_t bad = granule + (value < MT_GRANULE ? value : 0);
    /* Another thread may have changed the mark meanwhile, but only if the range is indeed bad. */
    return bad >= end ? 0 : bad > start ? bad : start;
}

/* ---- The quarantine ---- */

/* Returns how much of a freed block is summed. A program may have protected a whole page inside its block. */
MT_INLINE size_t summed_bytes(struct mt_guarded_block block) {
    size_t bytes = mt_round_up(block.size, MT_GRANULE);
    return mt_likely(bytes < mt_page_size()) ? bytes : mt_round_up(block.start, mt_page_size()) - block.start;
}

/* The first sum is of the words, and the second of the first sum's values along the way. */
MT_INLINE struct header checksums(struct mt_guarded_block block) {
    const uint64_t *word = (const uint64_t *)block.start, *end = word + summed_bytes(block) / sizeof *word;
    uint64_t sum = 0, weighted = 0;
    for (; word < end; word += 2) {
        weighted += 2 * (sum + word[0]) + word[1];
        sum += word[0] + word[1];
    }
    /* A sum may well be an address, which must not stay in the heap. */
    return (struct header){~sum, ~weighted};
}

/* Returns an address that was written to in a freed block, or 0. A change to the nth word from the end changes the
 * second sum n times as much as the first. If several words have changed, the block's start stands for them. */
MT_INLINE uintptr_t find_late_write(struct mt_guarded_block block) {
    struct header now = checksums(block), then = *header_of(block.start);
    uint64_t change = now.first - then.first, weighted = now.second - then.second;
    if (mt_likely(!change && !weighted))
        return 0;
    for (size_t bytes = summed_bytes(block), n = 1; change && n <= bytes / 8; n++)
        if (n * change == weighted)
            return block.start + bytes - 8 * n + (unsigned)__builtin_ctzll(change) / 8;
    return block.start;
}

MT_INLINE struct mt_guarded_block block_in(uint64_t entry) {
    return (struct mt_guarded_block){entry % (1ULL << ENTRY_SIZE_SHIFT) * MT_GRANULE, entry >> ENTRY_SIZE_SHIFT, true};
}

/* Returns whether the block is whole. */
MT_INLINE bool check_freed(const struct mt_inspection *inspection, struct mt_guarded_block block, uint8_t front) {
    if (mt_unlikely(front & IS_CONDEMNED))
        return false;
    uintptr_t damage = find_late_write(block);
    if (mt_unlikely(damage))
        condemn(inspection, block, follows_overflow(block.start) ? block.start - 1 : damage);
    return !damage;
}

MT_INLINE void evict(const struct mt_inspection *inspection, struct mt_guarded_block block) {
    uint8_t *front = front_of(block.start), value = *front;
    const struct mt_inspection reuse = {inspection->writer, inspection->hook, MT_NOTICE_REUSE};
    size_t alignment = alignment_in(value);
    void *chunk = (void *)(block.start - alignment);
    /* A neighbour's overflow may have reached libc's record of the chunk's size. */
    if (mt_unlikely(mt_load(&checkers)) || !check_freed(&reuse, block, value) ||
        mt_unlikely(mt_recycled_bytes(chunk) - chunk_bytes(block.size, alignment) > 4 * MT_GRANULE))
        return;
    memset(front, MT_SHADOW_PLAIN, 2 + mt_round_up(block.size, MT_GRANULE) / MT_GRANULE);
    real.free(chunk);
}

MT_INLINE void quarantine(const struct mt_inspection *inspection, uint8_t *front, struct mt_guarded_block block) {
    memset(front + 1, MT_SHADOW_FREED, mt_round_up(block.size, MT_GRANULE) / MT_GRANULE);
    *header_of(block.start) = checksums(block);
    unsigned bits = 64 - (unsigned)__builtin_clzll((block.size - (block.size > 0)) | 1 << (SMALLEST_CLASS_BITS - 1));
    unsigned class = (bits - SMALLEST_CLASS_BITS + 1) / 2, length = LONGEST_QUEUE >> 2 * class;
    /* Threads that race for the cursor only push a block out early. */
    uint32_t cursor = __atomic_load_n(&cursors[class], __ATOMIC_RELAXED);
    __atomic_store_n(&cursors[class], cursor + 1, __ATOMIC_RELAXED);
    uint64_t *queue = queues + length;
    uint64_t oldest =
        mt_swap(&queue[cursor & (length - 1)], block.start / MT_GRANULE | (uint64_t)block.size << ENTRY_SIZE_SHIFT);
    const char *next =
        (const char *)block_in(__atomic_load_n(&queue[(cursor + 2) & (length - 1)], __ATOMIC_RELAXED)).start;
    __builtin_prefetch(next - HEADER_BYTES - 8);
    __builtin_prefetch(next + 40);
    if (mt_likely(oldest))
        evict(inspection, block_in(oldest));
}

size_t mt_quarantined_bytes(void) {
    size_t bytes = 0;
    mt_add(&checkers, 1);
    for (size_t i = 0; i < mt_count(queues); i++) {
        uintptr_t start = block_in(mt_load(&queues[i])).start;
        if (start)
            bytes += mt_recycled_bytes((const char *)start - alignment_in(*front_of(start))) + sizeof(size_t);
    }
    mt_add(&checkers, -1);
    return bytes;
}

/* ---- Allocation and release ---- */

void *mt_allocate_with_canaries(struct mt_thread_writer *writer, size_t size, size_t alignment, bool *is_fresh) {
    if (mt_unlikely((size | alignment) >> (MT_ADDRESS_BITS - 8) || alignment > alignment_in(ALIGNMENT_FIELD)))
        return real.malloc(SIZE_MAX);
    size_t bytes = chunk_bytes(size, alignment);
    char *chunk = mt_likely(alignment == MT_GRANULE) ? real.malloc(bytes) : real.memalign(alignment, bytes);
    if (mt_unlikely(!chunk))
        return NULL;
    *is_fresh = !mt_recycled_bytes(chunk) && !mt_state.fill;
    if (mt_likely(set_edges(writer, (uintptr_t)chunk + alignment, size, alignment)))
        return chunk + alignment;
    real.free(chunk);
    errno = ENOMEM;
    return NULL;
}

/* Marks a live block as freed, and returns whether it is whole. */
MT_INLINE bool end_block(const struct mt_inspection *inspection, uint8_t *front, struct mt_guarded_block block) {
    uintptr_t damage = *front & IS_CONDEMNED ? 0 : find_damage(block);
    if (mt_unlikely(damage))
        condemn(inspection, block, damage);
    mt_store(front, *front | IS_FREED);
    return !(*front & IS_CONDEMNED);
}

MT_INLINE bool is_being_checked(void) {
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    return mt_load(&checkers);
}

/* A chunk with a mapping of its own skips the quarantine, where the scan would take it for a root. */
void mt_free_with_canaries(const struct mt_inspection *inspection, struct mt_guarded_block block) {
    uint8_t *front = front_of(block.start);
    if (mt_unlikely(!end_block(inspection, front, block)))
        return;
    void *chunk = (void *)(block.start - alignment_in(*front));
    if (mt_likely(block.size <= MAX_QUARANTINED_BYTES && mt_in_one_leaf(block.start - HEADER_BYTES, back_of(block)) &&
                  mt_recycled_bytes(chunk))) {
        quarantine(inspection, front, block);
    } else if (!is_being_checked()) {
        clear_edges(front, block);
        real.free(chunk);
    }
}

void *mt_grow_with_canaries(const struct mt_inspection *inspection, struct mt_guarded_block block, size_t size) {
    uint8_t *front = front_of(block.start);
    if (block.size < MIN_GROWN_BYTES || size <= block.size || size >> (MT_ADDRESS_BITS - 8) ||
        *front != MT_SHADOW_FRONT || find_damage(block))
        return NULL;
    clear_edges(front, block);
    char *chunk = is_being_checked() ? NULL : real.realloc(header_of(block.start), chunk_bytes(size, MT_GRANULE));
    if (!chunk) {
        set_edges(inspection->writer, block.start, block.size, MT_GRANULE);
        return NULL;
    }
    /* The old block is gone, so there is no way back. Without a shadow, the new one can only never be freed. */
    set_edges(inspection->writer, (uintptr_t)chunk + HEADER_BYTES, size, MT_GRANULE);
    return chunk + HEADER_BYTES;
}

/* ---- The check of all blocks ---- */

static void check_live(const struct mt_inspection *inspection, uintptr_t start) {
    uint8_t *front = front_of(start), value = mt_load(front);
    if ((value & (MT_SHADOW_FRONT | IS_FREED | IS_CONDEMNED)) != MT_SHADOW_FRONT)
        return;
    struct mt_guarded_block block = mt_canary_block_at(start);
    /* A program may protect the pages of an aligned block, and the last of them has the canary too. */
    if (!block.start || block.is_freed || (alignment_in(value) >= mt_page_size() && !mt_readable(start + block.size)))
        return;
    uintptr_t damage = find_damage(block);
    /* Another thread may have freed the block meanwhile, and written its checksums. */
    if (damage && mt_load(front) == value)
        condemn(inspection, block, damage);
}

void mt_check_canaries(const struct mt_inspection *inspection) {
    mt_add(&checkers, 1);
    for (uintptr_t at = 0; (at = mt_next_marked(at + MT_GRANULE, UINTPTR_MAX));)
        check_live(inspection, at + HEADER_BYTES);
    for (size_t i = 0; i < mt_count(queues); i++) {
        struct mt_guarded_block block = block_in(mt_load(&queues[i]));
        if (block.start)
            check_freed(inspection, block, *front_of(block.start));
    }
    mt_add(&checkers, -1);
}
