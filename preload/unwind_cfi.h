/* Reads call frame information from .eh_frame: how to get from a frame to its caller's. */
#pragma once

#include "sys.h"

#pragma GCC visibility push(hidden)

/* DWARF's register numbers. */
enum { MT_RBX = 3, MT_FP = 6, MT_SP = 7, MT_R12 = 12, MT_R15 = 15, MT_RETURN = 16, MT_COLUMNS };

enum mt_saving {
    MT_UNCHANGED,
    MT_UNDEFINED,
    MT_AT_CFA, /* In memory at the canonical frame address plus offset. */
    MT_AT_FP,  /* In memory at rbp plus offset, as in a function that realigns its stack. */
    MT_UNSUPPORTED,
};

struct mt_row {
    /* The canonical frame address is register plus offset, or the word stored there if indirect. */
    int32_t cfa_offset;
    uint8_t cfa_register;
    bool cfa_indirect;
    /* The kernel's frame for a signal handler: the interrupted registers are in a ucontext_t at the stack pointer. */
    bool is_signal_frame;
    uint8_t saving[MT_COLUMNS];
    int16_t offset[MT_COLUMNS];
};

/* Finds the row for an address, given its module's .eh_frame_hdr. Returns false if there is none. */
bool mt_find_row(const uint8_t *frame_index, uintptr_t address, struct mt_row *row);

#pragma GCC visibility pop
