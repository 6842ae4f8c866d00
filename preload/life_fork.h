/* Forks and execs.
 *
 * Before a fork the parent takes a slot for the child and writes a record, at which the collector pins the parent's
 * table. The child announces itself through the parent's slot, since it may have lost the socket and /proc. */
#pragma once

#include "sys.h"

#pragma GCC visibility push(hidden)

struct mt_fork {
    struct mt_slot *slot;
    uint32_t index;
    /* Which of this process's forks it is. */
    uint64_t number;
    /* The fork that a signal handler interrupted to make this one. */
    struct mt_fork *outer;
};

void mt_before_fork(struct mt_fork *fork);
/* Call in both processes, with what the fork returned. */
void mt_after_fork(struct mt_fork *fork, int result);
/* Makes a new child a tracked process of its own. Its first hook does this, so it works for a raw fork too. */
void mt_adopt_child(void);

struct mt_clone {
    struct mt_fork fork;
    int (*body)(void *);
    void *argument;
};

/* What the child of a clone runs, given its mt_clone. libc would end it past the hooks. */
int mt_run_clone(void *clone);

/* Call around an exec, so that the collector does not take the image's end for a kill. */
void mt_before_exec(const char *path);
void mt_after_failed_exec(void);
/* Names a program that is about to run, since one that the library cannot enter will never say so itself. */
void mt_send_program(const char *path);
/* Tells the collector to expect a hello, so that the run does not end before a program that is still loading. */
void mt_send_spawn(int pid);

#pragma GCC visibility pop
