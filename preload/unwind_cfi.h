/* Reads call frame information (CFI) from .eh_frame or .debug_frame. It says how to get from a frame to its caller's.
 * A program runs well with damaged tables as long as it does not read them, so nothing in them is trusted. */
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
    /* How far the address lies from the start of its function. */
    uint32_t offset_in_function;
};

enum mt_lookup {
    MT_ROW_FOUND,
    MT_ROW_MISSING,  /* The table does not cover the address. */
    MT_ROW_UNUSABLE, /* The table is damaged, or says what this reader cannot follow. */
};

/* Finds the row for an address, given its module's range and .eh_frame_hdr, which may be NULL. */
enum mt_lookup mt_find_row(struct mt_range module, const uint8_t *frame_index, uintptr_t address, struct mt_row *row);

/* An element of an index, in the form that .eh_frame_hdr has. Both fields are offsets. */
struct mt_indexed_function {
    int32_t start, entry;
};

/* A copy of a module's .debug_frame, with an index that is sorted by start. */
struct mt_debug_frame {
    struct mt_range section, module;
    uintptr_t load_bias;
    /* A start counts from that of the module, and an entry from that of the section. */
    struct mt_indexed_function *functions;
    size_t count;
};

/* The most functions that a section of some size can describe. */
static inline size_t mt_max_functions(size_t section_bytes) {
    return section_bytes / (8 + 2 * sizeof(uintptr_t));
}

/* Fills the index, which must have room for mt_max_functions. */
void mt_index_debug_frame(struct mt_debug_frame *table);
enum mt_lookup mt_find_debug_row(const struct mt_debug_frame *table, uintptr_t address, struct mt_row *row);
