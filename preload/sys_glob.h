/* The globs of --skip, as internal/base/glob reads them. libc's fnmatch may allocate, so an exec hook cannot use it. */
#pragma once

#include <stdbool.h>

/* Takes the shell's syntax, in which here a star also matches a slash. */
bool mt_glob_matches(const char *pattern, const char *text);
