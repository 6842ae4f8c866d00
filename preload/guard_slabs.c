#include "guard_slabs.h"

#include <sys/mman.h>

#include "guard_canary.h"
#include "guard_shadow.h"

enum {
    SLAB_BYTES = 32 << 10,
    /* A class is the number of granules in a block. A slot has one more, for the two words. */
    CLASSES = MT_MAX_SLAB_BLOCK / MT_GRANULE + 1,
    MAX_SLOTS = SLAB_BYTES / (2 * MT_GRANULE),
    /* A class gets a new slab unless this part of its slots is unused, and at least so many bytes' worth. */
    UNUSED_DIVISOR = 10,
    MIN_UNUSED_BYTES = SLAB_BYTES,
    /* A sweep passes over a slab in which less than this part of the slots is unused. */
    SWEPT_DIVISOR = 14,
    /* Before it takes more memory, a class looks at so many slabs for an empty one that another can spare. */
    SEARCHED_SLABS = 256,
    /* A sweep looks at the states of so many slots at once. */
    GROUP_SLOTS = 64,
    PREFETCHED_BYTES = 512,
    /* A thread tells the others about its frees after so many. */
    UNTOLD_FREES = 64,
};

/* A slot's state is 0 if it has never had a block. Otherwise it has how many bytes its block lacks of whole granules,
 * and these flags. A busy slot cannot be taken. One whose words are being changed counts as condemned meanwhile. */
enum { SLACK_FIELD = MT_GRANULE - 1, IS_CONDEMNED = 0x20, IS_FREED = 0x40, IS_BUSY = 0x80 };

/* This fits in a word, so that a thread which has not taken the slab can still read it whole. */
struct __attribute__((aligned(8))) slab {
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
    /* Whether any slab has ever had a class. A sweep skips the regions that have none of its own. */
    bool has_class[CLASSES];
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
    /* Where the sweep is, or NULL. Threads that race for it only disturb the order. */
    struct slab *latest;
    int64_t slots, unused;
} classes[CLASSES];

static struct region *newest_region;
/* Where the search for empty slabs is, or NULL. */
static struct slab *last_searched;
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

MT_INLINE struct mt_guarded_block block_in(const struct slab *slab, size_t class_number, size_t slot, uint8_t state) {
    uintptr_t first = (uintptr_t)region_of((uintptr_t)slab) + number_of(slab) * SLAB_BYTES + MT_GRANULE;
    size_t size = class_number * MT_GRANULE - (state & SLACK_FIELD);
    return (struct mt_guarded_block){first + slot * slot_bytes(class_number), size, state & IS_FREED};
}

/* Goes round all slabs, of which there must be some. It begins with NULL. */
static struct slab *slab_after(struct slab *slab) {
    struct region *region = region_of((uintptr_t)slab);
    if (slab && number_of(slab) + 1 < REGION_SLABS && mt_load(&slab[1].slots))
        return slab + 1;
    return &(slab && region->previous ? region->previous : mt_load(&newest_region))->slabs[FIRST_SLAB];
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
    return state ? block_in(slab, slab->class, slot, state) : (struct mt_guarded_block){0};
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

/* Another thread may be changing the slot, or even the slab's class. So damage counts only if it is seen again and
 * again, with neither of them changed. Returns whether the slot is whole. */
static bool check_slot(const struct mt_inspection *inspection, const struct slab *slab, size_t class_number,
                       size_t slot) {
    enum { SIGHTINGS = 3 };
    uint8_t *place = &states_of(slab)[slot], state = mt_load(place);
    struct mt_guarded_block block = block_in(slab, class_number, slot, state);
    uintptr_t damage = 0;
    for (int i = 0; i < SIGHTINGS; i++) {
        damage = state && !(state & IS_CONDEMNED) ? find_write(block) : 0;
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        if (!damage || mt_load(place) != state || mt_load(&slab->class) != class_number)
            return true;
    }
    report(inspection, block, damage);
    return false;
}

static bool check_slab(const struct mt_inspection *inspection, const struct slab *slab) {
    struct slab seen;
    __atomic_load(slab, &seen, __ATOMIC_ACQUIRE);
    bool is_whole = true;
    for (size_t slot = 0; slot < seen.slots; slot++)
        is_whole &= check_slot(inspection, slab, seen.class, slot);
    return is_whole;
}

/* A program may protect the page around one of its blocks. */
static bool is_readable(const struct slab *slab) {
    uintptr_t start = block_in(slab, 0, 0, 0).start;
    for (size_t offset = 0; offset < SLAB_BYTES; offset += mt_page_size())
        if (!mt_readable(start + offset))
            return false;
    return true;
}

static void check_all(const struct mt_inspection *inspection) {
    for (const struct region *region = mt_load(&newest_region); region; region = region->previous)
        for (size_t i = FIRST_SLAB; i < REGION_SLABS; i++)
            if (mt_load(&region->slabs[i].slots) && is_readable(&region->slabs[i]))
                check_slab(inspection, &region->slabs[i]);
}

void mt_measure_slabs(size_t *all_bytes, size_t *live_bytes) {
    *all_bytes = *live_bytes = 0;
    for (const struct region *region = mt_load(&newest_region); region; region = region->previous) {
        for (const struct slab *slab = region->slabs; slab < region->slabs + REGION_SLABS; slab++) {
            *all_bytes += slab->slots * slot_bytes(slab->class);
            for (size_t slot = 0; slot < slab->slots; slot++)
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

/* Returns a slab that has never been used, or NULL. */
static struct slab *add_slab(struct mt_thread_writer *writer) {
    struct region *region = mt_load(&newest_region);
    size_t number = region && mt_load(&region->taken) < REGION_SLABS ? mt_add(&region->taken, 1) - 1 : REGION_SLABS;
    while (number >= REGION_SLABS) {
        region = add_region(writer, region);
        if (!region)
            return NULL;
        number = mt_add(&region->taken, 1) - 1;
    }
    return &region->slabs[number];
}

static void count_slots(const struct slab *slab, int sign) {
    mt_add(&classes[slab->class].slots, sign * slab->slots);
    mt_add(&classes[slab->class].unused, sign * slab->slots);
}

/* Gives an empty slab to a class. It is taken afterwards. */
static void format(struct slab *slab, size_t class_number) {
    count_slots(slab, -1);
    mt_store(&region_of((uintptr_t)slab)->has_class[class_number], true);
    memset(states_of(slab), 0, slab->slots);
    size_t bytes = slot_bytes(class_number), slots = (SLAB_BYTES - MT_CANARY_BYTES) / bytes;
    struct slab formatted = {UINT32_MAX / bytes + 1, slots < MAX_SLOTS ? slots : MAX_SLOTS, class_number, true};
    __atomic_store(slab, &formatted, __ATOMIC_SEQ_CST);
    count_slots(slab, 1);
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

/* Tells whether at least a part of a slab's slots can be taken. */
static bool has_room(const struct slab *slab, size_t divisor) {
    size_t slots = slab->slots, wanted = (slots + divisor - 1) / divisor, count = 0;
    for (size_t first = 0; first < slots && count < wanted && count + slots - first >= wanted; first += GROUP_SLOTS)
        count += (size_t)__builtin_popcountll(available_from(slab, first));
    return slots && count >= wanted;
}

/* Takes a slab if it has such room, and belongs to the class. */
static bool take(struct slab *slab, size_t class_number, size_t divisor) {
    if (mt_load(&slab->class) != class_number || !mt_load(&slab->slots) || mt_swap(&slab->is_taken, true))
        return false;
    bool is_fit = slab->class == class_number && has_room(slab, divisor);
    if (!is_fit)
        mt_store(&slab->is_taken, false);
    return is_fit;
}

/* Tells whether a class has a number of times as many unused slots as it needs for its quarantine. */
static bool has_unused(size_t class_number, int64_t times) {
    int64_t unused = mt_load(&classes[class_number].unused);
    return unused * UNUSED_DIVISOR >= times * mt_load(&classes[class_number].slots) &&
           unused * (int64_t)slot_bytes(class_number) >= times * MIN_UNUSED_BYTES;
}

static struct slab *sweep(size_t class_number) {
    struct slab *slab = slab_after(mt_load(&classes[class_number].latest));
    /* Between two visits to the beginning, it has seen every slab. */
    for (int beginnings = 0; beginnings < 2; slab = slab_after(slab)) {
        if (take(slab, class_number, SWEPT_DIVISOR)) {
            mt_store(&classes[class_number].latest, slab);
            return slab;
        }
        beginnings += slab == slab_after(NULL);
        struct region *region = region_of((uintptr_t)slab);
        if (!mt_load(&region->has_class[class_number]))
            slab = &region->slabs[REGION_SLABS - 1];
    }
    return NULL;
}

static struct slab *take_spare_slab(const struct mt_inspection *reuse) {
    struct slab *slab = mt_load(&last_searched);
    for (int i = 0; i < SEARCHED_SLABS && mt_load(&newest_region); i++) {
        slab = slab_after(slab);
        mt_store(&last_searched, slab);
        size_t class_number = mt_load(&slab->class);
        if (!has_unused(class_number, 2) || !take(slab, class_number, 1))
            continue;
        if (check_slab(reuse, slab))
            return slab;
        mt_store(&slab->is_taken, false);
    }
    return NULL;
}

static void tell_class(struct mt_slab_cursor *cursor, size_t class_number) {
    mt_add(&classes[class_number].unused, cursor->untold);
    cursor->untold = 0;
}

/* Moves a cursor to the next slab that has room, or to a new one. */
static bool take_next_slab(const struct mt_inspection *call, size_t class_number) {
    struct mt_slab_cursor *cursor = &call->writer->slab_cursors[class_number];
    tell_class(cursor, class_number);
    struct slab *slab = has_unused(class_number, 1) ? sweep(class_number) : NULL;
    if (!slab) {
        slab = take_spare_slab(&(struct mt_inspection){call->writer, call->hook, MT_NOTICE_REUSE});
        slab = slab ? slab : add_slab(call->writer);
        if (slab)
            format(slab, class_number);
    }
    if (cursor->slab)
        mt_store(&cursor->slab->is_taken, false);
    cursor->slab = slab;
    cursor->next_group = 0;
    return slab;
}

MT_INLINE struct mt_slab_cursor *cursor_of(struct mt_thread_writer *writer, size_t class_number) {
    if (mt_unlikely(!writer->slab_cursors))
        writer->slab_cursors =
            mt_map_for_guards(writer, CLASSES * sizeof *writer->slab_cursors, PROT_READ | PROT_WRITE);
    return writer->slab_cursors ? &writer->slab_cursors[class_number] : NULL;
}

/* Moves a cursor on until its group has a slot to take. Returns false if there is no memory for that. */
static __attribute__((noinline)) bool advance(const struct mt_inspection *call, size_t class_number) {
    struct mt_slab_cursor *cursor = &call->writer->slab_cursors[class_number];
    while (!cursor->available) {
        if ((!cursor->slab || cursor->next_group >= cursor->slab->slots) && !take_next_slab(call, class_number))
            return false;
        cursor->available = available_from(cursor->slab, cursor->next_group);
        cursor->start = block_in(cursor->slab, class_number, cursor->next_group, 0).start;
        cursor->states = states_of(cursor->slab) + cursor->next_group;
        cursor->next_group += GROUP_SLOTS;
    }
    return true;
}

void *mt_allocate_in_slab(const struct mt_inspection *call, size_t size, unsigned char fill) {
    size_t class_number = (size + MT_GRANULE - 1) / MT_GRANULE, bytes = class_number * MT_GRANULE;
    struct mt_slab_cursor *cursor = cursor_of(call->writer, class_number);
    while (mt_likely(cursor) && (mt_likely(cursor->available) || advance(call, class_number))) {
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

static uintptr_t find_bad_byte(uintptr_t start, size_t bytes) {
    return mt_first_outside(block_near(start), start, bytes);
}

const struct mt_block_kind mt_slab_blocks = {block_near, find_bad_byte, free_block, condemn, check_all};
