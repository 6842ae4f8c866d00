/* Tells which parts of a module can be read. Its unwind tables may be damaged and point anywhere, and even its own
 * range has holes. The kernel is asked about each page once. */
#pragma once

#include "base.h"

/* Tells whether the bytes lie within the module's range and can be read. */
bool mt_module_has(struct mt_range module, uintptr_t start, size_t bytes);
/* Call this after a module is unloaded. */
void mt_forget_pages(void);
