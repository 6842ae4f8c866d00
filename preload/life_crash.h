/* Follows the end of a process in a run that makes an allocation fail. A crash is reported with its stack, even if the
 * program's handler catches it. A process that aborts on purpose, or dies of a null pointer, is scanned
 * first. */
#pragma once

#include "life_share.h"

/* Call this at start-up, once any guards are set up. `claim` must call mt_claim_crash with each signal that it does not
 * take itself. */
void mt_catch_crashes(mt_claim *claim);
mt_claim mt_claim_crash;

/* Call this when the calling thread's allocation has been made to fail. */
void mt_note_failure(void);
