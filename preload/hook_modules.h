/* Finds the ways in which a module could allocate or free without passing the symbols that this library exports, and
 * hooks them. */
#pragma once

#include "base.h"

/* Call this once, at the start of a tracked process. */
void mt_hook_initial_modules(void);
/* Call this whenever mt_is_loading. */
void mt_hook_new_modules(void);
