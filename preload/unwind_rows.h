/* Chooses where the row for a return address comes from. */
#pragma once

#include "libc.h"
#include "unwind_cfi.h"

/* Finds the row in .eh_frame. For code that .eh_frame does not cover, the row follows from the function's frame
 * pointer, or else comes from .debug_frame. A row from a frame pointer restores no other register. Returns false if
 * there is no row to trust. */
bool mt_find_any_row(const struct mt_module *module, uintptr_t pc, struct mt_row *row);

/* Tells whether a call in the module could return to an address. */
bool mt_may_return_to(const struct mt_module *module, uintptr_t pc);
