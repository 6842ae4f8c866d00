/* What the two kinds of guarded block have in common: their canaries, and how damage to them is reported. */
#pragma once

#include "record_writer.h"

/* Every block starts at a multiple of this, as libc's do. */
enum { MT_GRANULE = 16 };

/* A canary's bytes end no string, and make no pointer. */
enum { MT_CANARY = 0xa7 };
#define MT_CANARY_WORD (0x0101010101010101ULL * MT_CANARY)

struct mt_guarded_block {
    /* 0 if there is no such block. */
    uintptr_t start;
    size_t size;
    bool is_freed;
};

/* A check of blocks, and the hook on whose behalf it is made. */
struct mt_inspection {
    /* NULL if the process is not tracked. */
    struct mt_thread_writer *writer;
    const struct mt_frame_link *hook;
    enum mt_notice notice;
};

/* Returns the first byte from `start` up to `end` that is not a canary's, or 0. */
uintptr_t mt_first_damage(uintptr_t start, uintptr_t end);

/* Reports that something has written to an address in or beside a block. */
MT_COLD void mt_report_damage(const struct mt_inspection *inspection, uintptr_t address, struct mt_guarded_block block);

/* Maps memory for the guarded heap, and tells the collector that it is no root. Returns NULL if that fails. */
void *mt_map_for_guards(struct mt_thread_writer *writer, size_t bytes, int protection);
