/* The environment that gets the library into a child, whatever its parent has chosen. libc_hidden.h is the child's
 * side. */
#pragma once

#include "base.h"

enum mt_reach {
    /* The environment preloads the library ahead of all others, and names this process's collector. */
    MT_REACHES,
    /* It preloads the library for another collector. */
    MT_REACHES_ANOTHER,
    /* It has the loader only list the libraries, as ldd does. */
    MT_ONLY_LISTS,
    MT_DOES_NOT_REACH,
};

/* What the environment that a parent has chosen says about memtrack. */
struct mt_chosen {
    char *const *variables;
    size_t count;
    enum mt_reach reach;
    /* The entries that the loader and AddressSanitizer would read, or NULL. */
    char *const *preload, *const *sanitizer;
    /* Whether the first of them names a copy of this library. */
    bool names_library;
};

enum mt_change {
    MT_KEEP,
    MT_ADD_LIBRARY,
    /* Takes the library out of LD_PRELOAD, for a loader that would complain about it. */
    MT_REMOVE_LIBRARY,
};

/* Notes where the library's file is, before the program changes its directory. Later calls do nothing. */
void mt_remember_library(void);
/* Tells whether a program that this process starts now could load the library. */
bool mt_can_preload(void);

/* A bad array of arguments or variables must make the call fail with EFAULT, and not crash in its hook. */
bool mt_can_read_strings(char *const strings[]);
/* Returns false if the array points to memory that cannot be read. NULL is an empty environment. */
bool mt_read_chosen(struct mt_chosen *chosen, char *const variables[]);

/* Each of these writes its result to `memory`, and returns how many bytes that takes. If memory is NULL, it only counts
 * them. The first makes an array of variables, and the second a command for a shell that has the chosen environment,
 * which runs `command` in a second shell with the library added. */
size_t mt_change_environment(void *memory, const struct mt_chosen *chosen, enum mt_change change);
size_t mt_wrap_command(char *memory, const struct mt_chosen *chosen, const char *command);
