/* Reads call frame information (CFI) from .eh_frame. It says how to get from a frame to its caller's. */
#pragma once

#include "arch.h"

/* Where a function keeps its caller's value of a register. */
enum mt_saving {
    MT_UNCHANGED,
    MT_UNDEFINED,
    MT_AT_CFA, /* In memory, at the CFA plus offset. */
    MT_AT_FP,  /* In memory, at the frame pointer plus offset, as in a function that realigns its stack. */
    MT_UNSUPPORTED,
};

/* The rules that hold at one address. There is a column for each register, by its DWARF number. */
struct mt_row {
    /* The canonical frame address (CFA) is the caller's stack pointer. It is the register plus the offset, or, if
     * cfa_indirect is set, the word stored there. */
    int32_t cfa_offset;
    uint8_t cfa_register;
    bool cfa_indirect;
    /* Set for the frame that the kernel makes for a signal handler. The registers are then in mt_signal_context. */
    bool is_signal_frame;
    uint8_t saving[MT_COLUMNS];
    int16_t offset[MT_COLUMNS];
};

/* Finds the row for an address, given its module's .eh_frame_hdr. Returns false if there is none. */
bool mt_find_row(const uint8_t *frame_index, uintptr_t address, struct mt_row *row);
