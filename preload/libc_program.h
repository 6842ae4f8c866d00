/* Finds the file that an exec is about to run, and tells whether its loader would preload this library. Everything here
 * is safe in a signal handler and in a vfork child, and needs little stack. */
#pragma once

#include <spawn.h>

#include "base.h"

#define MT_SHELL "/bin/sh"

/* A file as execveat names it. An empty path stands for the descriptor itself. */
struct mt_target {
    int directory;
    const char *path;
    /* Set if a path without a slash is looked for in PATH. */
    bool searches;
    /* If set, these may change the working directory first. */
    const posix_spawn_file_actions_t *actions;
};

enum mt_fitness {
    /* There is no such executable, so the exec will fail. */
    MT_ABSENT,
    MT_LOADS,
    /* The program ignores LD_PRELOAD, or at least this library in it. */
    MT_IGNORES,
    /* Its loader would print a complaint about the library, or fail because of it. */
    MT_COMPLAINS,
};

struct mt_program {
    enum mt_fitness fitness;
    /* Descriptors, or -1, of the file that was named and of the interpreter that runs it, if it is a script. */
    int named, interpreter;
};

struct mt_program mt_open_program(const struct mt_target *target);
void mt_close_program(struct mt_program *program);
/* Stores the real path of an open file, without a zero byte after it. Returns its length, or 0. */
size_t mt_path_of(int descriptor, char *path, size_t capacity);
