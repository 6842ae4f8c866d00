/* Starts a program so that the collector follows it, or else learns that it cannot. */
#pragma once

#include "libc_program.h"

struct mt_call {
    struct mt_target target;
    char *const *arguments, *const *variables;
    /* For an exec: the array of arguments, if it lies in a hook's own frame, where the scan does not look. */
    struct mt_range listed;
    /* For a spawn: the child's pid once it has started, or 0 if that is unknown. */
    int child;
    /* Calls libc's function with these variables in place of the caller's. Returns 0 or the number of an error. */
    int (*start)(struct mt_call *call, char *const variables[]);
};

/* Each returns what call->start does. The first is for a call that replaces this process. */
int mt_exec(struct mt_call *call);
int mt_spawn(struct mt_call *call);

/* libc's system and popen start their shell past the hooks, with `environ`. */
struct mt_shell {
    /* What to give to libc's function. */
    const char *command;
    struct mt_range memory;
    /* What `environ` was, if it has been replaced. */
    char **variables;
    uint64_t signal_mask;
};

struct mt_shell mt_before_shell(const char *command);
void mt_after_shell(const struct mt_shell *shell);

/* Call this before sending a signal. A program that is killed as it loads cannot report, and is not at fault. */
void mt_before_signal(int pid, int number);
