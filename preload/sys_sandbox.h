/* Whether the library may still make system calls that the program would not. */
#pragma once

#include "base.h"

/* Set once the program has taken a step towards a seccomp filter, which may kill it for opening a file. A filter from
 * before the exec does not count, since the loader has opened files under it. */
MT_EXTERN bool mt_may_be_sandboxed;
/* Set once the program has been seen to install a filter. The programs that it starts inherit that. */
MT_EXTERN bool mt_has_own_filter;

/* Sets those two as the program calls prctl, by its name or through syscall. */
void mt_note_prctl(int option, long argument);

/* Tells whether there is no sign of any filter, even one from before the exec. Those of systemd kill a service for some
 * rare calls, such as mincore. */
bool mt_is_unfiltered(void);
/* Tells whether the process is known to have no limit on its address space. Under one, a mapping that the library can
 * do without would take what the program may need. */
bool mt_has_address_space_to_spare(void);
