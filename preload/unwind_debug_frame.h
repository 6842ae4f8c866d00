/* Loads .debug_frame, which a compiler writes under -g for the functions that it leaves out of .eh_frame. The loader
 * does not map that section, so it is copied from the module's file. */
#pragma once

#include "libc.h"
#include "unwind_cfi.h"

/* Returns a module's table, which is empty if it has none that can be read. The first call for a module opens its file,
 * unless the program may have forbidden that. */
const struct mt_debug_frame *mt_debug_frame_of(const struct mt_module *module);
/* Call this after a module is unloaded. */
void mt_forget_debug_frames(struct mt_range range);
