/* A chunk has padding if its block is aligned, then the block's sealed size, and then the block between its canaries.
 * A damaged block is never given back to libc, whose own records beside it may be damaged too. */
#include "guard_chunks.h"

#include "guard_canary.h"
#include "guard_shadow.h"

/* The granule before a block is marked with MT_SHADOW_FRONT, these flags, and the logarithm of the block's alignment in
 * granules. */
enum { IS_FREED = 0x40, IS_CONDEMNED = 0x20, ALIGNMENT_FIELD = 0x1f };

enum {
    MAX_SIZE_BITS = MT_ADDRESS_BITS - 2,
    /* There is a queue for each class of size, so that one large block does not push out hundreds of small ones. A
     * class's blocks are up to four times as large as those of the one before, and its queue is a quarter as long. */
    CLASSES = 4,
    SMALLEST_CLASS_BITS = 11,
    LONGEST_QUEUE = 128,
    MAX_QUARANTINED_BYTES = 1 << (SMALLEST_CLASS_BITS + 2 * (CLASSES - 1)),
    /* A smaller block always moves when it is resized, which exposes the pointers to its old place. */
    MIN_RESIZED_BYTES = 16 << 10,
};

struct mt_allocator mt_unguarded;
/* The blocks in quarantine. Each queue begins at the index that is its length. */
static MT_LARGE uintptr_t queues[2 * LONGEST_QUEUE];
static uint32_t cursors[CLASSES];
static size_t quarantined_bytes;
/* Counts the threads that are reading blocks which are not theirs. Meanwhile no block is given back to libc. A thread
 * that is about to give one back first marks it or takes it out of its queue, then has a fence, and then reads this. */
static uint32_t checkers;

static uint8_t *front_of(uintptr_t start) {
    return mt_shadow_of(start - MT_GRANULE);
}

static size_t alignment_in(uint8_t front) {
    return (size_t)MT_GRANULE << (front & ALIGNMENT_FIELD);
}

static void *chunk_of(uintptr_t start) {
    return (void *)(start - alignment_in(*front_of(start)));
}

static size_t chunk_bytes(size_t size, size_t alignment) {
    return alignment + mt_round_up(size, MT_GRANULE) + MT_CANARY_BYTES;
}

static bool is_being_checked(void) {
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    return mt_load(&checkers);
}

/* ---- The edges ---- */

static uint64_t *seal_of(uintptr_t start) {
    return (uint64_t *)(start - MT_GRANULE);
}

/* The two factors are inverses, so any change to a sealed size makes it far too large. */
static uint64_t seal(size_t size) {
    return ~size * 0x9e3779b97f4a7c15ULL;
}

static size_t unseal(uint64_t word) {
    return ~(word * 0xf1de83e19937733dULL);
}

/* Makes a live block. Its front is marked last, because a checker takes that to mean that the canaries are set. */
static bool set_edges(struct mt_thread_writer *writer, uintptr_t start, size_t size, size_t alignment) {
    struct mt_guarded_block block = {start, size, false};
    uint8_t *front = mt_add_shadow(writer, start - MT_GRANULE), *end = mt_add_shadow(writer, start + size),
            *back = mt_add_shadow(writer, (uintptr_t)mt_back_word(block));
    if (!front || !end || !back)
        return false;
    *seal_of(start) = seal(size);
    mt_set_canaries(block);
    *end = size % MT_GRANULE;
    *back = MT_SHADOW_BACK;
    mt_store(front, MT_SHADOW_FRONT | __builtin_ctzl(alignment / MT_GRANULE));
    return true;
}

static void clear_edges(struct mt_guarded_block block) {
    mt_store(front_of(block.start), MT_SHADOW_PLAIN);
    *mt_shadow_of(block.start + block.size) = *mt_shadow_of((uintptr_t)mt_back_word(block)) = MT_SHADOW_PLAIN;
}

/* ---- Finding blocks ---- */

/* Returns the size of a block by its shadow alone. That of a freed block is rounded up. */
static size_t measure(uintptr_t start) {
    uintptr_t at = mt_next_marked(start, UINTPTR_MAX);
    while (mt_read_shadow(at) == MT_SHADOW_FREED)
        at += MT_GRANULE;
    return at - start + mt_read_shadow(at) % MT_GRANULE;
}

static struct mt_guarded_block block_at(uintptr_t start) {
    size_t size = unseal(*seal_of(start));
    return (struct mt_guarded_block){start, size >> MAX_SIZE_BITS ? measure(start) : size,
                                     mt_load(front_of(start)) & IS_FREED};
}

/* Inside a live block, this finds it only by its start. */
static struct mt_guarded_block block_near(uintptr_t address) {
    uintptr_t at = address & -(uintptr_t)MT_GRANULE;
    if (at == address && mt_read_shadow(at - MT_GRANULE) & MT_SHADOW_FRONT)
        return block_at(address);
    if (mt_read_shadow(at) == MT_SHADOW_PLAIN)
        return (struct mt_guarded_block){0};
    while (at >= MT_GRANULE && !(mt_read_shadow(at) & MT_SHADOW_FRONT))
        at = (mt_shadow_of(at) || at < MT_LEAF_SPAN ? at : at & -(uintptr_t)MT_LEAF_SPAN) - MT_GRANULE;
    return at ? block_at(at + MT_GRANULE) : (struct mt_guarded_block){0};
}

static uintptr_t find_bad_byte(uintptr_t start, size_t bytes) {
    uintptr_t end = start + bytes < start ? UINTPTR_MAX : start + bytes, granule = mt_next_marked(start, end);
    if (mt_likely(!granule))
        return 0;
    uint8_t value = mt_read_shadow(granule);
    uintptr_t bad = granule + (value < MT_GRANULE ? value : 0);
    return bad >= end ? 0 : bad > start ? bad : start;
}

/* ---- Checks ---- */

static void condemn(uintptr_t start) {
    uint8_t *front = front_of(start), value = mt_load(front);
    while (value & MT_SHADOW_FRONT && !mt_cas(front, &value, value | IS_CONDEMNED))
        continue;
}

/* Tells whether the block before has been overflowed so far that this one's damage may be part of the same mistake. */
static bool is_overrun(uintptr_t start) {
    uintptr_t back = start - 2 * MT_GRANULE;
    if (unseal(*seal_of(start)) >> MAX_SIZE_BITS == 0 || mt_read_shadow(back) != MT_SHADOW_BACK)
        return false;
    return *(const uint64_t *)back != MT_CANARY_WORD && mt_read_shadow(back - MT_GRANULE) != MT_SHADOW_FREED;
}

/* Checks a block whose front has a value, and returns whether it is whole. */
static bool check(const struct mt_inspection *inspection, uintptr_t start, uint8_t front) {
    if (front & IS_CONDEMNED)
        return false;
    struct mt_guarded_block block = block_at(start);
    uintptr_t damage = front & IS_FREED ? mt_find_late_write(block) : mt_find_damage(block);
    if (!damage && *seal_of(start) != seal(block.size))
        damage = (uintptr_t)seal_of(start) + (unsigned)__builtin_ctzll(*seal_of(start) ^ seal(block.size)) / 8;
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    /* Another thread may have freed the block meanwhile, and written its checksums. */
    if (!damage || mt_load(front_of(start)) != front)
        return !damage;
    condemn(start);
    if (!is_overrun(start))
        mt_report_damage(inspection, damage, block);
    return false;
}

/* A program may protect a page of one of its blocks, and that page may have canaries too, even those of a neighbour. */
static bool is_readable(uintptr_t start) {
    return mt_readable(start - MT_GRANULE) && mt_readable((uintptr_t)mt_back_word(block_at(start)));
}

static void check_all(const struct mt_inspection *inspection) {
    mt_add(&checkers, 1);
    for (uintptr_t at = mt_next_marked(0, UINTPTR_MAX); at; at = mt_next_marked(at + MT_GRANULE, UINTPTR_MAX)) {
        uint8_t front = mt_read_shadow(at);
        uintptr_t start = at + MT_GRANULE;
        if ((front & (MT_SHADOW_FRONT | IS_FREED)) != MT_SHADOW_FRONT)
            continue;
        if (is_readable(start))
            check(inspection, start, front);
    }
    for (size_t i = 0; i < mt_count(queues); i++) {
        uintptr_t start = mt_load(&queues[i]);
        if (start && is_readable(start))
            check(inspection, start, *front_of(start));
    }
    mt_add(&checkers, -1);
}

/* ---- The quarantine ---- */

/* Returns what libc counts as in use for a chunk that has no mapping of its own. */
static size_t bytes_in_use(const void *chunk) {
    return mt_recycled_bytes(chunk) + sizeof(size_t);
}

static void evict(const struct mt_inspection *inspection, uintptr_t start) {
    uint8_t *front = front_of(start);
    const struct mt_inspection reuse = {inspection->writer, inspection->hook, MT_NOTICE_REUSE};
    if (mt_load(&checkers) || !check(&reuse, start, *front))
        return;
    size_t size = block_at(start).size;
    void *chunk = chunk_of(start);
    /* A neighbour's overflow may have reached libc's record of the chunk's size. */
    if (mt_recycled_bytes(chunk) - chunk_bytes(size, alignment_in(*front)) > 4 * MT_GRANULE)
        return;
    mt_add(&quarantined_bytes, -bytes_in_use(chunk));
    memset(front, MT_SHADOW_PLAIN, 2 + mt_round_up(size, MT_GRANULE) / MT_GRANULE);
    mt_unguarded.free(chunk);
}

static void quarantine(const struct mt_inspection *inspection, struct mt_guarded_block block) {
    memset(front_of(block.start) + 1, MT_SHADOW_FREED, mt_round_up(block.size, MT_GRANULE) / MT_GRANULE);
    mt_set_checksums(block);
    mt_add(&quarantined_bytes, bytes_in_use(chunk_of(block.start)));
    unsigned class = 0;
    while (block.size > 1U << (SMALLEST_CLASS_BITS + 2 * class))
        class ++;
    unsigned length = LONGEST_QUEUE >> 2 * class;
    uintptr_t oldest = mt_swap(&queues[length + mt_add(&cursors[class], 1) % length], block.start);
    if (oldest)
        evict(inspection, oldest);
}

size_t mt_quarantined_bytes(void) {
    return mt_load(&quarantined_bytes);
}

/* ---- Allocation and release ---- */

void *mt_allocate_in_chunk(struct mt_thread_writer *writer, size_t size, size_t alignment, bool *is_fresh) {
    char *chunk = NULL;
    if (size >> MAX_SIZE_BITS == 0 && alignment <= alignment_in(ALIGNMENT_FIELD)) {
        size_t bytes = chunk_bytes(size, alignment);
        chunk = alignment == MT_GRANULE ? mt_unguarded.malloc(bytes) : mt_unguarded.memalign(alignment, bytes);
    }
    /* libc fills even a fresh mapping if the program has asked for M_PERTURB. */
    *is_fresh = chunk && !mt_recycled_bytes(chunk) && !chunk[alignment];
    if (chunk && set_edges(writer, (uintptr_t)chunk + alignment, size, alignment))
        return chunk + alignment;
    mt_unguarded.free(chunk);
    errno = ENOMEM;
    return NULL;
}

/* A chunk with a mapping of its own skips the quarantine, where the scan would take it for a root. */
static void free_block(const struct mt_inspection *inspection, struct mt_guarded_block block) {
    uint8_t *front = front_of(block.start);
    void *chunk = chunk_of(block.start);
    bool is_mapped = !mt_recycled_bytes(chunk);
    /* libc unmaps such a chunk without a look at its end, so the program need not have lifted a protection there. */
    bool is_whole = (is_mapped && !is_readable(block.start)) || check(inspection, block.start, *front);
    mt_store(front, *front | IS_FREED);
    __atomic_thread_fence(__ATOMIC_RELEASE);
    if (!is_whole)
        return;
    if (block.size <= MAX_QUARANTINED_BYTES && !is_mapped &&
        mt_in_one_leaf(block.start - MT_GRANULE, (uintptr_t)mt_back_word(block))) {
        quarantine(inspection, block);
    } else if (!is_being_checked()) {
        clear_edges(block);
        mt_unguarded.free(chunk);
    }
}

void *mt_resize_chunk(const struct mt_inspection *inspection, struct mt_guarded_block block, size_t size) {
    if (block.size < MIN_RESIZED_BYTES || size < MIN_RESIZED_BYTES || size >> MAX_SIZE_BITS ||
        mt_read_shadow(block.start - MT_GRANULE) != MT_SHADOW_FRONT || !check(inspection, block.start, MT_SHADOW_FRONT))
        return NULL;
    clear_edges(block);
    char *chunk = is_being_checked() ? NULL : mt_unguarded.realloc(seal_of(block.start), chunk_bytes(size, MT_GRANULE));
    if (!chunk) {
        set_edges(inspection->writer, block.start, block.size, MT_GRANULE);
        return NULL;
    }
    /* The scan may take the rest of a mapped chunk's last page for a root. */
    size_t used = MT_GRANULE + size;
    if (size < block.size)
        memset(chunk + used, 0, mt_unguarded.malloc_usable_size(chunk) - used);
    /* The old block is gone, so there is no way back. Without a shadow, the new one can only never be freed. */
    set_edges(inspection->writer, (uintptr_t)chunk + MT_GRANULE, size, MT_GRANULE);
    return chunk + MT_GRANULE;
}

const struct mt_block_kind mt_chunk_blocks = {block_near, find_bad_byte, free_block, condemn, check_all};
