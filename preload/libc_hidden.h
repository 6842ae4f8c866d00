/* Variables that a parent's library has added to this process's environment, and that the program must not see.
 *
 * Each begins with MT_HIDDEN, and some of them say how to undo a change to another variable. They are taken out while
 * the loader relocates this library, which is before any constructor runs. The parent makes sure that an even number of
 * entries goes, so that the gap before the auxiliary vector can be filled with pairs that mean nothing. */
#pragma once

#include "base.h"

#define MT_HIDDEN "MEMTRACK__"
/* Followed by "NAME=": the last variable of that name is not the program's. */
#define MT_HIDDEN_ADDED MT_HIDDEN "ADDED_"
/* Followed by "NAME=value": what the first variable of that name was. */
#define MT_HIDDEN_WAS MT_HIDDEN "WAS_"
/* The start of a shell's command that only sets the hidden variables, and then runs a second shell. */
#define MT_RELAY_COMMAND "export '" MT_HIDDEN "RELAY='"

/* Tells whether this program is a shell that has been given such a command. */
bool mt_is_relay(void);
/* Tells whether this program was started with hidden variables. */
bool mt_was_followed(void);
/* Returns the value of the variable whose name is MT_HIDDEN and then this name, or NULL. */
const char *mt_hidden_value(const char *name);
/* Removes what was taken out from /proc/self/environ too. After that, no hidden variable has a value. If the process
 * has other threads, zero bytes remain at the end of that file. */
void mt_erase_hidden(bool is_single_threaded);
