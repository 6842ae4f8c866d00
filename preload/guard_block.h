/* What all guarded blocks have in common. There are three kinds: those with a guard page (guard_pages.h), other small
 * ones (guard_slabs.h), and the rest (guard_chunks.h).
 *
 * Unlike the hooks, the guarded heap leaves copies of a block's address in its frames. hook_guarded.c clears those. */
#pragma once

#include "record_writer.h"

/* Every block starts at a multiple of this, as libc's do. */
enum { MT_GRANULE = 16 };

/* This fits in two registers. */
struct mt_guarded_block {
    /* 0 if there is no such block. */
    uintptr_t start;
    size_t size : 63;
    bool is_freed : 1;
};

/* Returns the first byte of a range that is not in a block, or 0. The range is not empty. A freed block has no bytes.
 */
MT_INLINE uintptr_t mt_first_outside(struct mt_guarded_block block, uintptr_t start, size_t bytes) {
    size_t offset = start - block.start, size = block.size;
    if (mt_unlikely(block.is_freed || offset >= size))
        return start;
    return mt_likely(bytes <= size - offset) ? 0 : block.start + size;
}

/* A check of blocks, and the hook on whose behalf it is made. */
struct mt_inspection {
    /* NULL if the process is not tracked. */
    struct mt_thread_writer *writer;
    const struct mt_frame_link *hook;
    enum mt_notice notice;
};

/* The operations of one kind of block. Other threads may be running during any of them. */
struct mt_block_kind {
    /* Returns the block, live or freed, in or beside which an address lies. */
    struct mt_guarded_block (*near)(uintptr_t address);
    /* Like mt_find_bad_byte, for a range that is not empty. */
    uintptr_t (*find_bad_byte)(uintptr_t start, size_t bytes);
    /* Checks a live block's canaries, and frees it. */
    void (*free)(const struct mt_inspection *inspection, struct mt_guarded_block block);
    /* Notes that a write to or beside a block has been reported. It is not checked again. */
    void (*condemn)(uintptr_t start);
    /* Checks every live block, and every freed one that could be written to. */
    void (*check_all)(const struct mt_inspection *inspection);
};

/* Reports that something has written to an address in or beside a block. */
MT_COLD void mt_report_damage(const struct mt_inspection *inspection, uintptr_t address, struct mt_guarded_block block);

/* Tells the collector that memory belongs to the guarded heap, and so is no root. The writer may be NULL. */
void mt_claim_for_guards(struct mt_thread_writer *writer, const void *start, size_t bytes);
/* Maps such memory. Returns NULL if that fails. */
void *mt_map_for_guards(struct mt_thread_writer *writer, size_t bytes, int protection);
