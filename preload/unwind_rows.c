#include "unwind_rows.h"

#include "arch_code.h"
#include "libc_modules.h"
#include "libc_next.h"
#include "unwind_debug_frame.h"
#include "unwind_pages.h"

/* How far before a return address we look for its function's prologue. */
enum { MAX_FUNCTION_BYTES = 64 << 10 };

static bool has_code_around(const struct mt_module *module, uintptr_t pc) {
    return mt_module_has(module->range, pc - MT_CODE_MARGIN, 2 * MT_CODE_MARGIN);
}

bool mt_may_return_to(const struct mt_module *module, uintptr_t pc) {
    /* The first code of a module may follow a hole. */
    return has_code_around(module, pc) ? mt_follows_call(pc) : mt_module_has(module->range, pc, 1);
}

static bool returns_from_signal(const struct mt_module *module, uintptr_t pc) {
    return mt_module_has(module->range, pc, MT_CODE_MARGIN) && mt_is_signal_return(pc);
}

static bool find_frame_pointer_row(const struct mt_module *module, uintptr_t pc, struct mt_row *row) {
    if (!has_code_around(module, pc))
        return false;
    uintptr_t lowest = mt_page_start(pc);
    while (pc - lowest < MAX_FUNCTION_BYTES && mt_module_has(module->range, lowest - 1, 1))
        lowest -= mt_page_size();
    struct mt_frame_setup setup;
    if (!mt_find_frame_setup(lowest, pc, &setup))
        return false;
    const int16_t link_bytes = sizeof(struct mt_frame_link);
    bool realigned = setup.realigned_depth != 0;
    *row = (struct mt_row){
        .cfa_register = MT_FP,
        .cfa_offset = realigned ? -setup.realigned_depth : link_bytes,
        .cfa_indirect = realigned,
        .saving = {[MT_FP] = realigned ? MT_AT_FP : MT_AT_CFA, [MT_RETURN] = MT_AT_CFA},
        .offset = {[MT_FP] = realigned ? 0 : -link_bytes, [MT_RETURN] = -(int16_t)sizeof(uintptr_t)},
    };
    return true;
}

/* The frame pointer comes first, because it takes no file to be opened. */
static MT_COLD bool find_row_elsewhere(const struct mt_module *module, uintptr_t pc, struct mt_row *row) {
    /* The loader's entry point has no row. Every constructor's stack ends there, and should not pay for a search. */
    if (module->map == mt_loader() || !mt_may_return_to(module, pc))
        return false;
    if (find_frame_pointer_row(module, pc, row))
        return true;
    return mt_find_debug_row(mt_debug_frame_of(module), pc - 1, row) == MT_ROW_FOUND && !row->is_signal_frame;
}

bool mt_find_any_row(const struct mt_module *module, uintptr_t pc, struct mt_row *row) {
    enum mt_lookup lookup = mt_find_row(module->range, module->frame_index, pc - 1, row);
    switch (lookup) {
    case MT_ROW_FOUND:
        /* This library makes a signal's frame of its own for a client request. */
        return !row->is_signal_frame || returns_from_signal(module, pc) || mt_within(mt_layout.library, pc);
    case MT_ROW_MISSING:
        return find_row_elsewhere(module, pc, row);
    default:
        return false;
    }
}
