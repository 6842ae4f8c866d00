/* Hooks the functions that an allocator has under names of its own, such as mallocx, tc_malloc and mi_malloc. The
 * allocator need not be the one that provides malloc. */
#pragma once

#include "hook_interfaces.h"
#include "libc_modules.h"

/* Returns the interface that a module exports, or NULL. */
const struct mt_interface *mt_interface_of(const struct link_map *module);
/* Hooks the module's functions. It is either a module of the start, or one that the loader has yet to relocate. */
void mt_hook_interface(const struct link_map *module, const struct mt_interface *interface, bool is_relocated);
/* Tells the collector if a module calls a function of a hooked allocator that has no hook. */
void mt_check_private_calls(const struct link_map *user);
