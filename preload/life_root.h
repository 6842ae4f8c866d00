/* The exit status of a root process that no collector has judged.
 *
 * A root is *gated* if it is the user's program and leaks could fail its run. Its status 0 then means "checked and
 * clean", so it exits with MT_STATUS_ERROR if it was not checked. */
#pragma once

#include "base.h"

/* Notes whether this program, which has just started, is a root. */
void mt_note_root(void);
/* Takes the decision that came with a collector's welcome or refusal. */
void mt_note_gate(enum mt_gate decision);
/* Makes that decision if no collector has. It uses libc, so call it from the constructor. */
void mt_settle_gate(void);

/* Tells whether this process needs the exit handlers even if it is not tracked. */
bool mt_may_be_gated(void);
/* Returns the status to exit with if the collector does not give one. */
int mt_unchecked_status(int status);
