#include "wire_region.h"

#include <sys/mman.h>
#include <sys/shm.h>

#include "sys_memory.h"

_Static_assert(MT_PAGE % MT_MAX_PAGE_SIZE == 0, "every part of the region must start on a page of the kernel's");

static struct mt_region *region;
static uint32_t slot_count;

/* In another IPC namespace, the identifier may name one of the program's own segments. So we first check that the
 * segment looks like ours: of the right size, and marked for deletion. */
static long attach(int segment, size_t bytes, int flags) {
    struct shmid_ds found = {0};
    if (mt_syscall(SYS_shmctl, segment, IPC_STAT, &found) < 0 || found.shm_segsz != bytes ||
        !(found.shm_perm.mode & SHM_DEST))
        return -EINVAL;
    return mt_syscall(SYS_shmat, segment, 0, flags);
}

struct mt_slot *mt_join_region(int descriptor, int segment, uint32_t slots) {
    size_t bytes = MT_REGION_HEADER_BYTES + MT_SLOT_BYTES;
    long start = descriptor >= 0 ? mt_syscall(SYS_mmap, 0, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0)
                                 : attach(segment, MT_REGION_HEADER_BYTES + (size_t)slots * MT_SLOT_BYTES, 0);
    if (mt_failed(start))
        return NULL;
    if (descriptor < 0)
        mt_unmap((char *)start + bytes, (size_t)(slots - 1) * MT_SLOT_BYTES);
    region = (struct mt_region *)start;
    mt_list_own(region, MT_REGION_HEADER_BYTES);
    mt_list_own((char *)region + MT_REGION_HEADER_BYTES, MT_SLOT_BYTES);
    slot_count = slots < MT_MAX_SLOTS ? slots : MT_MAX_SLOTS;
    return (struct mt_slot *)(start + MT_REGION_HEADER_BYTES);
}

const struct mt_heartbeat *mt_map_heartbeat(int descriptor, int segment) {
    long start = descriptor >= 0 ? mt_syscall(SYS_mmap, 0, MT_PAGE, PROT_READ, MAP_SHARED, descriptor, 0)
                                 : attach(segment, MT_PAGE, SHM_RDONLY);
    if (mt_failed(start))
        return NULL;
    mt_list_own((void *)start, MT_PAGE);
    return (const struct mt_heartbeat *)start;
}

void mt_leave_region(void) {
    mt_unmap(region, MT_REGION_HEADER_BYTES);
    region = NULL;
}

uint32_t mt_new_generation(void) {
    return mt_add(&region->last_generation, 1);
}

/* Maps a part of the region without a descriptor. Given an old size of 0, mremap makes a second mapping of shared
 * memory that starts at a page we already have, and may be of any length. We reach a distant offset in hops, keeping
 * only the last page of each. The hops shrink if a limit on address space refuses them. */
static void *map_at(size_t offset, size_t bytes) {
    char *anchor = (char *)region;
    size_t anchor_offset = 0, hop = 1UL << 30;
    /* After an mlockall by a raw system call, each hop would inherit the lock and become resident. */
    mt_syscall(SYS_munlock, anchor, MT_PAGE);
    for (;;) {
        size_t skip = offset - anchor_offset < hop ? offset - anchor_offset : hop;
        bool arrives = anchor_offset + skip == offset;
        long start = mt_syscall(SYS_mremap, anchor, 0, skip + (arrives ? bytes : MT_PAGE), MREMAP_MAYMOVE);
        if (mt_failed(start) && skip > MT_SLOT_BYTES) {
            hop = mt_round_up(skip / 4, MT_PAGE);
            continue;
        }
        if (anchor_offset)
            mt_unmap(anchor, MT_PAGE);
        if (mt_failed(start))
            return NULL;
        mt_unmap((void *)start, skip);
        anchor = (char *)start + skip;
        anchor_offset += skip;
        if (arrives)
            return anchor;
    }
}

static uint32_t take_index(void) {
    for (uint32_t word = 0; word * 64 < slot_count; word++) {
        uint64_t taken = mt_load(&region->taken[word]);
        while (~taken) {
            uint32_t bit = (uint32_t)__builtin_ctzll(~taken);
            if (word * 64 + bit >= slot_count)
                break;
            if (mt_cas(&region->taken[word], &taken, taken | 1ULL << bit))
                return word * 64 + bit;
        }
    }
    return MT_NO_SLOT;
}

struct mt_slot *mt_take_slot(size_t bytes, uint32_t *index, enum mt_flag *flag) {
    *index = take_index();
    *flag = *index == MT_NO_SLOT ? MT_FLAG_OUT_OF_SLOTS : MT_FLAG_OUT_OF_MEMORY;
    if (*index == MT_NO_SLOT)
        return NULL;
    struct mt_slot *slot = map_at(MT_REGION_HEADER_BYTES + (size_t)*index * MT_SLOT_BYTES, bytes);
    if (slot)
        mt_list_own(slot, bytes);
    else
        __atomic_fetch_and(&region->taken[*index / 64], ~(1ULL << *index % 64), __ATOMIC_SEQ_CST);
    return slot;
}

struct mt_young_table *mt_map_table(uint32_t index, size_t bytes) {
    size_t offset =
        MT_REGION_HEADER_BYTES + (size_t)MT_MAX_SLOTS * MT_SLOT_BYTES + index * sizeof(struct mt_young_table);
    struct mt_young_table *table = map_at(offset, bytes);
    if (table)
        mt_list_own(table, bytes);
    return table;
}
