#include "record_sampled.h"

#include "sys_wipe.h"

/* An entry is the complement of an address, so that the scan does not take it for a pointer. Addresses are even, so the
 * complement has this bit set. With the bit cleared, the entry is a pending free. */
enum { LIVE = 1 };
enum { LINE_ENTRIES = 7, POOL_BYTES = 1 << 16 };

/* A bucket is a chain of lines. A line is never unlinked, so readers need no lock. */
struct line {
    uintptr_t entries[LINE_ENTRIES];
    struct line *next;
};

MT_LARGE uint8_t mt_filter[MT_FILTER_SIZE] __attribute__((aligned(MT_MAX_PAGE_SIZE)));

/* A fork wipes the table and the filter, because a child does not record its frees of inherited blocks. */
static struct table {
    /* The next unused line, or a multiple of POOL_BYTES if a new pool is needed. */
    uintptr_t pool;
    uint64_t pending;
    struct line *buckets[];
} * table;
static unsigned bucket_bits;

bool mt_prepare_sampled_set(uint64_t interval) {
    if (table)
        return true;
    /* Enough buckets for a heap of 16 GiB to fill about a line each. */
    for (bucket_bits = 12; bucket_bits < 22 && interval << bucket_bits < 1ULL << 31;)
        bucket_bits++;
    size_t bytes = sizeof *table + (sizeof *table->buckets << bucket_bits);
    table = mt_map_private(bytes);
    if (!table)
        return false;
    mt_wipe_on_fork(table, bytes);
    mt_wipe_on_fork(mt_filter, sizeof mt_filter);
    return true;
}

static struct line **bucket_of(const void *block) {
    return &table->buckets[(uintptr_t)block * 0x9e3779b97f4a7c15ULL >> (64 - bucket_bits)];
}

static struct line *new_line(void) {
    uintptr_t line = mt_load(&table->pool);
    while (line % POOL_BYTES)
        if (mt_cas(&table->pool, &line, line + sizeof(struct line)))
            return (struct line *)line;
    void *mapping = mt_map_private(2 * POOL_BYTES);
    if (!mapping)
        return NULL;
    line = mt_round_up((uintptr_t)mapping, POOL_BYTES);
    mt_store(&table->pool, line + sizeof(struct line));
    return (struct line *)line;
}

static uintptr_t *find(const void *block, uintptr_t entry) {
    for (struct line *line = mt_load(bucket_of(block)); line; line = mt_load(&line->next))
        for (int i = 0; i < LINE_ENTRIES; i++)
            if (mt_load(&line->entries[i]) == entry)
                return &line->entries[i];
    return NULL;
}

static void count_in_filter(const void *block, int change) {
    uint8_t *cell = mt_filter_cell(block), count = mt_load(cell);
    while (count != UINT8_MAX && !mt_cas(cell, &count, (uint8_t)(count + change)))
        continue;
}

static void count_pending(int change) {
    mt_add(&table->pending, change);
    mt_add(&mt_state.process->pending_frees, change);
}

static bool take_pending(uintptr_t *place, uintptr_t entry) {
    if (!mt_cas(place, &entry, 0))
        return false;
    count_pending(-1);
    return true;
}

bool mt_add_sampled(const void *block) {
    uintptr_t entry = ~(uintptr_t)block;
    /* A pending free of this address is no longer needed: the collector takes an allocation at a live address to mean
     * that the old block was freed. */
    uintptr_t *pending = mt_load(&table->pending) ? find(block, entry - LIVE) : NULL;
    if (pending)
        take_pending(pending, entry - LIVE);
    if (find(block, entry))
        return true;
    for (;;) {
        uintptr_t *place = find(block, 0), empty = 0;
        if (place && mt_cas(place, &empty, entry))
            break;
        if (place)
            continue;
        struct line *line = new_line();
        if (!line)
            return false;
        line->next = mt_load(bucket_of(block));
        while (!mt_cas(bucket_of(block), &line->next, line))
            continue;
    }
    count_in_filter(block, 1);
    return true;
}

bool mt_is_sampled(const void *block) {
    return mt_load(mt_filter_cell(block)) && find(block, ~(uintptr_t)block);
}

bool mt_release_sampled(struct mt_ring_writer *ring, const void *block, enum mt_record type, uint64_t word) {
    uintptr_t entry = ~(uintptr_t)block, *place = find(block, entry);
    if (!place)
        return false;
    bool written = mt_write_words(ring, type, (uintptr_t)block, word, 0);
    if (!written)
        count_pending(1);
    mt_store(place, written ? 0 : entry - LIVE);
    count_in_filter(block, -1);
    return written;
}

void mt_forget_sampled(const void *block) {
    uintptr_t *place = find(block, ~(uintptr_t)block);
    if (!place)
        return;
    mt_store(place, 0);
    count_in_filter(block, -1);
}

static void flush_entry(struct mt_ring_writer *ring, uintptr_t *place) {
    uintptr_t entry = mt_load(place);
    uint64_t *record = entry && !(entry & LIVE) && mt_has_spare_room(ring) ? mt_reserve(ring, 2) : NULL;
    if (!record)
        return;
    /* Take the sequence number before removing the entry, so that the free precedes any allocation that finds the entry
     * gone. */
    uint64_t sequence = mt_barrier_sequence(&ring->sequencer);
    if (take_pending(place, entry))
        mt_publish_sequenced(ring, record, MT_RECORD_FREE, 2, ~(entry + LIVE), sequence);
}

bool mt_flush_pending_frees(struct mt_ring_writer *ring) {
    if (!mt_load(&table->pending))
        return true;
    for (size_t bucket = 0; bucket < 1UL << bucket_bits && mt_has_spare_room(ring); bucket++)
        for (struct line *line = mt_load(&table->buckets[bucket]); line; line = mt_load(&line->next))
            for (int i = 0; i < LINE_ENTRIES; i++)
                flush_entry(ring, &line->entries[i]);
    return !mt_load(&table->pending);
}
