/* Sends calls to a hook without exporting its name. An exported name would mislead the programs that test for an
 * allocator, or for a new libc, through a weak reference. */
#pragma once

#include "libc_modules.h"

struct mt_rebinding {
    const char *name;
    /* NULL hides the definition, so that lookups go on to the next module. */
    void *target;
};

/* Returns a function that the module defines, or NULL. It runs no code of the module, which need not be relocated. */
void *mt_function_in(const struct link_map *module, const char *name);

/* Edits the module's symbol table, so that every later lookup of these functions gives the targets instead. Names that
 * the module does not define are skipped. */
void mt_rebind_definitions(const struct link_map *module, const struct mt_rebinding *list, size_t count);
/* Points at the targets the references that other modules have already bound to the module's functions. The module's
 * own calls stay with its own functions, unless this library exports their names. All modules must be relocated. Call
 * it before mt_rebind_definitions. */
void mt_rebind_references(const struct link_map *module, const struct mt_rebinding *list, size_t count);
/* Points at the targets the module's own calls of those of the functions that are indirect (IFUNCs). If two names are
 * one function, the first counts. Call it before mt_rebind_definitions. */
void mt_rebind_indirect_calls(const struct link_map *module, const struct mt_rebinding *list, size_t count);
/* Makes a module's calls of a function that this library exports reach this library, even under RTLD_DEEPBIND. The
 * loader must not have relocated the module yet. */
void mt_claim_import(const struct link_map *user, const char *name);
/* Points a module's references to a function that it imports at a target. The module must be relocated. */
void mt_redirect_import(const struct link_map *user, const char *name, void *target);

/* Returns the name of an undefined symbol that the module refers to and that passes a test, or NULL. */
const char *mt_find_import(const struct link_map *module, bool (*matches)(const char *name));
