#include "guard_slabs.h"

#include <sys/mman.h>

#include "guard_canary.h"
#include "guard_shadow.h"

enum {
    SLAB_BYTES = 32 << 10,
    /* A class is the number of granules in a block. A slot has one more, for the two words. */
    CLASSES = MT_MAX_SLAB_BLOCK / MT_GRANULE + 1,
    MAX_SLOTS = SLAB_BYTES / MT_GRANULE,
    /* A class gets a new slab unless this part of its slots is unused, and at least so many bytes' worth. */
    UNUSED_DIVISOR = 6,
    MIN_UNUSED_BYTES = 2 * SLAB_BYTES,
    /* A sweep passes over a slab in which less than this part of the slots is unused. */
    SWEPT_DIVISOR = 10,
    /* A sweep looks at the states of so many slots at once. */
    GROUP_SLOTS = 64,
    PREFETCHED_BYTES = 512,
    /* A thread tells the others about its frees after so many. */
    UNTOLD_FREES = 64,
};

/* A slot's state is 0 if it has never had a block. Otherwise it has how many bytes its block lacks of whole granules,
 * and these flags. A busy slot cannot be taken. One whose words are being changed counts as condemned meanwhile. */
enum { SLACK_FIELD = MT_GRANULE - 1, IS_CONDEMNED = 0x20, IS_FREED = 0x40, IS_BUSY = 0x80 };

struct slab {
    /* The slabs of a class make a ring. */
    struct slab *next;
    /* 2^32 over the size of a slot, rounded up. */
    uint32_t reciprocal;
    /* The count is 0 until the slab is in use. */
    uint16_t slots;
    uint8_t class;
    /* Set while a thread sweeps it. */
    bool is_taken;
};

/* A region is one leaf's span of the heap. It begins with this, so no overflow of a block can reach it. */
enum { REGION_SLABS = MT_LEAF_SPAN / SLAB_BYTES };
struct region {
    struct region *previous;
    /* The number of the next slab. It may pass the last. */
    uint32_t taken;
    struct slab slabs[REGION_SLABS];
    uint8_t states[REGION_SLABS][MAX_SLOTS];
};
enum { FIRST_SLAB = sizeof(struct region) / SLAB_BYTES + 2 };

/* A writer's place in the sweep of one class. */
struct mt_slab_cursor {
    /* A bit for each slot of the current group that can be taken. */
    uint64_t available;
    /* The block and the state of the group's first slot. */
    uintptr_t start;
    uint8_t *states;
    struct slab *slab;
    /* The first slot of the next group. */
    uint32_t next_group;
    /* How many more slots the writer has freed than taken, since it last told the class. */
    int32_t untold;
};

static MT_LARGE struct __attribute__((aligned(MT_CACHE_LINE))) class {
    /* The slab that was last taken. Threads that race for it only disturb the order. */
    struct slab *latest;
    int64_t slots, unused;
} classes[CLASSES];

static struct region *newest_region;
/* Set once a region could not be mapped. */
static bool is_exhausted;

/* ---- Places ---- */

MT_INLINE struct region *region_of(uintptr_t address) {
    return (struct region *)(address & -(uintptr_t)MT_LEAF_SPAN);
}

MT_INLINE size_t number_of(const struct slab *slab) {
    return (size_t)(slab - region_of((uintptr_t)slab)->slabs);
}

MT_INLINE uint8_t *states_of(const struct slab *slab) {
    return region_of((uintptr_t)slab)->states[number_of(slab)];
}

MT_INLINE size_t slot_bytes(size_t class) {
    return (class + 1) * MT_GRANULE;
}

MT_INLINE struct mt_guarded_block block_in(const struct slab *slab, size_t slot, uint8_t state) {
    uintptr_t first = (uintptr_t)region_of((uintptr_t)slab) + number_of(slab) * SLAB_BYTES + MT_GRANULE;
    size_t size = slab->class * MT_GRANULE - (state & SLACK_FIELD);
    return (struct mt_guarded_block){first + slot * slot_bytes(slab->class), size, state & IS_FREED};
}

MT_INLINE struct slab *slab_of(uintptr_t address) {
    return &region_of(address)->slabs[address % MT_LEAF_SPAN / SLAB_BYTES];
}

/* Returns the slot that holds an address, or a number past the last. The first begins a word into the slab. */
MT_INLINE size_t slot_of(const struct slab *slab, uintptr_t address) {
    return (uint64_t)(uint32_t)(address % SLAB_BYTES - MT_CANARY_BYTES) * slab->reciprocal >> 32;
}

MT_INLINE uint8_t *state_of(uintptr_t start) {
    return states_of(slab_of(start)) + slot_of(slab_of(start), start);
}

MT_INLINE struct mt_guarded_block block_near(uintptr_t address) {
    const struct slab *slab = slab_of(address);
    size_t slots = mt_load(&slab->slots), slot = slot_of(slab, address);
    uint8_t state = slot < slots ? mt_load(&states_of(slab)[slot]) : 0;
    return state ? block_in(slab, slot, state) : (struct mt_guarded_block){0};
}

/* ---- Checks ---- */

static void condemn(uintptr_t start) {
    __atomic_fetch_or(state_of(start), IS_BUSY | IS_CONDEMNED, __ATOMIC_SEQ_CST);
}

MT_INLINE uintptr_t find_write(struct mt_guarded_block block) {
    return block.is_freed ? mt_find_late_write(block) : mt_find_damage(block);
}

/* An overflow that runs on through the next slots is one mistake, and only the block where it began is reported. */
static MT_COLD void report(const struct mt_inspection *inspection, struct mt_guarded_block block, uintptr_t damage) {
    struct mt_guarded_block before = block_near(block.start - MT_GRANULE);
    bool is_front_damaged = block.is_freed || *mt_front_word(block) != MT_CANARY_WORD;
    bool is_overrun = before.start && is_front_damaged &&
                      (before.is_freed ? mt_find_late_write(before) : *mt_back_word(before) != MT_CANARY_WORD);
    condemn(block.start);
    if (!is_overrun)
        mt_report_damage(inspection, damage, block);
}

/* Another thread may be changing the slot. So damage counts only if it is seen again and again, in the same state. */
static void check_slot(const struct mt_inspection *inspection, const struct slab *slab, size_t slot) {
    enum { SIGHTINGS = 3 };
    uint8_t *place = &states_of(slab)[slot], state = mt_load(place);
    if (!state || state & IS_CONDEMNED)
        return;
    uintptr_t damage = 0;
    for (int i = 0; i < SIGHTINGS; i++) {
        damage = find_write(block_in(slab, slot, state));
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        if (!damage || mt_load(place) != state)
            return;
    }
    report(inspection, block_in(slab, slot, state), damage);
}

#define FOR_EACH_SLAB(slab)                                                                                            \
    for (const struct region *region = mt_load(&newest_region); region; region = region->previous)                     \
        for (const struct slab *slab = region->slabs; slab < region->slabs + REGION_SLABS; slab++)

static void check_all(const struct mt_inspection *inspection) {
    FOR_EACH_SLAB(slab) {
        for (size_t slot = 0, slots = mt_load(&slab->slots); slot < slots; slot++)
            check_slot(inspection, slab, slot);
    }
}

void mt_measure_slabs(size_t *all_bytes, size_t *live_bytes) {
    *all_bytes = *live_bytes = 0;
    FOR_EACH_SLAB(slab) {
        for (size_t slot = 0, slots = mt_load(&slab->slots); slot < slots; slot++) {
            *all_bytes += slot_bytes(slab->class);
            *live_bytes += (states_of(slab)[slot] & (IS_BUSY | IS_FREED)) == IS_BUSY ? slot_bytes(slab->class) : 0;
        }
    }
}

/* ---- The sweep ---- */

static struct region *add_region(struct mt_thread_writer *writer, struct region *previous) {
    char *room = mt_load(&is_exhausted) ? NULL : mt_map_private(2 * MT_LEAF_SPAN);
    if (!room) {
        mt_store(&is_exhausted, true);
        return NULL;
    }
    char *start = (char *)region_of((uintptr_t)room + MT_LEAF_SPAN);
    mt_unmap(room, (size_t)(start - room));
    if (start < room + MT_LEAF_SPAN)
        mt_unmap(start + MT_LEAF_SPAN, (size_t)(room + MT_LEAF_SPAN - start));
    struct region *region = (struct region *)start;
    if (!mt_mark_as_slabs(writer, (uintptr_t)start)) {
        mt_unmap(start, MT_LEAF_SPAN);
        return NULL;
    }
    mt_claim_for_guards(writer, start, MT_LEAF_SPAN);
    region->taken = FIRST_SLAB;
    region->previous = previous;
    while (!mt_cas(&newest_region, &region->previous, region))
        continue;
    return region;
}

/* Returns a slab that is taken, or NULL. It goes into the ring where the sweep will reach it last. */
static struct slab *add_slab(struct mt_thread_writer *writer, size_t class_number) {
    struct region *region = mt_load(&newest_region);
    size_t number = region && mt_load(&region->taken) < REGION_SLABS ? mt_add(&region->taken, 1) - 1 : REGION_SLABS;
    while (number >= REGION_SLABS) {
        region = add_region(writer, region);
        if (!region)
            return NULL;
        number = mt_add(&region->taken, 1) - 1;
    }
    struct class *class = &classes[class_number];
    struct slab *slab = &region->slabs[number], *latest = NULL;
    size_t bytes = slot_bytes(class_number), slots = (SLAB_BYTES - MT_CANARY_BYTES) / bytes;
    *slab = (struct slab){slab, UINT32_MAX / bytes + 1, .class = (uint8_t)class_number, .is_taken = true};
    mt_store(&slab->slots, (uint16_t)slots);
    if (!mt_cas(&class->latest, &latest, slab))
        while (!mt_cas(&latest->next, &slab->next, slab))
            continue;
    mt_store(&class->latest, slab);
    mt_add(&class->slots, (int64_t)slots);
    mt_add(&class->unused, (int64_t)slots);
    return slab;
}

/* Returns a bit for each slot that can be taken, in the group that begins at a slot. */
static uint64_t available_from(const struct slab *slab, size_t first) {
    const uint64_t *states = (const uint64_t *)(states_of(slab) + first);
    const uint64_t low_bits = 0x0101010101010101, gatherer = 0x0102040810204080;
    uint64_t busy = slab->slots - first < GROUP_SLOTS ? UINT64_MAX << (slab->slots - first) : 0;
    for (size_t i = 0; i < GROUP_SLOTS / 8; i++)
        busy |= (mt_load(&states[i]) / IS_BUSY & low_bits) * gatherer >> 56 << 8 * i;
    return ~busy;
}

static bool is_worth_sweeping(const struct slab *slab) {
    size_t count = 0;
    for (size_t first = 0; first < slab->slots && count * SWEPT_DIVISOR < slab->slots; first += GROUP_SLOTS)
        count += (size_t)__builtin_popcountll(available_from(slab, first));
    return count * SWEPT_DIVISOR >= slab->slots;
}

static int64_t tell_class(struct mt_slab_cursor *cursor, size_t class_number) {
    int64_t unused = mt_add(&classes[class_number].unused, cursor->untold);
    cursor->untold = 0;
    return unused;
}

/* Moves a cursor to the next slab that has room, or to a new one. */
static bool take_next_slab(struct mt_thread_writer *writer, size_t class_number) {
    struct mt_slab_cursor *cursor = &writer->slab_cursors[class_number];
    struct class *class = &classes[class_number];
    int64_t unused = tell_class(cursor, class_number);
    struct slab *done = cursor->slab, *found = NULL;
    if (unused * UNUSED_DIVISOR >= mt_load(&class->slots) &&
        unused * (int64_t)slot_bytes(class_number) >= MIN_UNUSED_BYTES) {
        struct slab *last = mt_load(&class->latest);
        for (struct slab *slab = mt_load(&last->next); slab != last && !found; slab = mt_load(&slab->next))
            if (!mt_load(&slab->is_taken) && is_worth_sweeping(slab) && !mt_swap(&slab->is_taken, true))
                found = slab;
    }
    if (found)
        mt_store(&class->latest, found);
    cursor->slab = found ? found : add_slab(writer, class_number);
    cursor->next_group = 0;
    if (done)
        mt_store(&done->is_taken, false);
    return cursor->slab;
}

MT_INLINE struct mt_slab_cursor *cursor_of(struct mt_thread_writer *writer, size_t class_number) {
    if (mt_unlikely(!writer->slab_cursors))
        writer->slab_cursors =
            mt_map_for_guards(writer, CLASSES * sizeof *writer->slab_cursors, PROT_READ | PROT_WRITE);
    return writer->slab_cursors ? &writer->slab_cursors[class_number] : NULL;
}

/* Moves a cursor on until its group has a slot to take. Returns false if there is no memory for that. */
static __attribute__((noinline)) bool advance(struct mt_thread_writer *writer, size_t class_number) {
    struct mt_slab_cursor *cursor = &writer->slab_cursors[class_number];
    while (!cursor->available) {
        if ((!cursor->slab || cursor->next_group >= cursor->slab->slots) && !take_next_slab(writer, class_number))
            return false;
        cursor->available = available_from(cursor->slab, cursor->next_group);
        cursor->start = block_in(cursor->slab, cursor->next_group, 0).start;
        cursor->states = states_of(cursor->slab) + cursor->next_group;
        cursor->next_group += GROUP_SLOTS;
    }
    return true;
}

void *mt_allocate_in_slab(const struct mt_inspection *call, size_t size, unsigned char fill) {
    size_t class_number = (size + MT_GRANULE - 1) / MT_GRANULE, bytes = class_number * MT_GRANULE;
    struct mt_slab_cursor *cursor = cursor_of(call->writer, class_number);
    while (mt_likely(cursor) && (mt_likely(cursor->available) || advance(call->writer, class_number))) {
        size_t slot = (size_t)__builtin_ctzll(cursor->available);
        cursor->available &= cursor->available - 1;
        cursor->untold--;
        uintptr_t start = cursor->start + slot * slot_bytes(class_number);
        __builtin_prefetch((const char *)start + PREFETCHED_BYTES);
        __builtin_prefetch((const char *)start + PREFETCHED_BYTES + MT_CACHE_LINE);
        uint8_t *place = &cursor->states[slot], state = *place;
        struct mt_guarded_block old = {start, bytes - (state & SLACK_FIELD), true};
        /* A write to the freed block may have been reported since the cursor came here. */
        if (mt_unlikely(state & IS_BUSY))
            continue;
        uintptr_t damage = mt_likely(state) ? mt_find_late_write(old) : 0;
        if (mt_unlikely(damage)) {
            report(&(struct mt_inspection){call->writer, call->hook, MT_NOTICE_REUSE}, old, damage);
            continue;
        }
        mt_store(place, IS_BUSY | IS_CONDEMNED);
        __atomic_thread_fence(__ATOMIC_RELEASE);
        for (size_t offset = 0; offset < bytes; offset += MT_GRANULE) {
            __builtin_memset((char *)start + offset, fill, MT_GRANULE);
            __asm__ volatile(""); /* Or else the compiler would turn the loop into a slower call. */
        }
        mt_set_canaries((struct mt_guarded_block){start, size, false});
        mt_store(place, IS_BUSY | (bytes - size));
        return (void *)start;
    }
    return NULL;
}

/* A damaged slot stays busy for good. */
MT_INLINE void free_slot(const struct mt_inspection *inspection, struct mt_guarded_block block, uint8_t *place) {
    uint8_t state = *place;
    uintptr_t damage = state & IS_CONDEMNED ? 0 : mt_find_damage(block);
    if (mt_unlikely(damage))
        report(inspection, block, damage);
    mt_store(place, state | IS_CONDEMNED | IS_FREED);
    __atomic_thread_fence(__ATOMIC_RELEASE);
    if (mt_unlikely(damage || state & IS_CONDEMNED))
        return;
    mt_set_checksums(block);
    mt_store(place, (state & SLACK_FIELD) | IS_FREED);
    size_t class_number = (block.size + MT_GRANULE - 1) / MT_GRANULE;
    struct mt_slab_cursor *cursor = inspection->writer ? cursor_of(inspection->writer, class_number) : NULL;
    if (mt_unlikely(!cursor))
        mt_add(&classes[class_number].unused, 1);
    else if (mt_unlikely(++cursor->untold >= UNTOLD_FREES))
        tell_class(cursor, class_number);
}

static void free_block(const struct mt_inspection *inspection, struct mt_guarded_block block) {
    free_slot(inspection, block, state_of(block.start));
}

bool mt_free_in_slab(const struct mt_inspection *inspection, uintptr_t start) {
    if (mt_leaf_of(start) != MT_SLAB_LEAF)
        return false;
    struct mt_guarded_block block = block_near(start);
    bool is_live = block.start == start && !block.is_freed;
    if (mt_likely(is_live))
        free_slot(inspection, block, state_of(start));
    return is_live;
}

bool mt_fits_slab_block(uintptr_t start, size_t bytes) {
    struct mt_guarded_block block = block_near(start);
    return !block.is_freed && start - block.start < block.size && bytes <= block.size - (start - block.start);
}

const struct mt_block_kind mt_slab_blocks = {block_near, free_block, condemn, check_all};
