/* The library's own copy of two of the collector's rules, for a root whose collector never answered. test/unit
 * compares them with the originals, which are in internal/policy and internal/app/options. */
#pragma once

#include <stdbool.h>

/* Tells whether the MEMTRACK_ variables let leaks fail a run. A value that is not valid counts as what it was most
 * likely meant to be. */
bool mt_could_fail_on_leaks(void);
/* Tells whether the program at a real path is the user's. It may change errno. */
bool mt_is_own_program(const char *real_path);
