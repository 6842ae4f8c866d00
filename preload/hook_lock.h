/* mlockall, for the program's memory alone. The kernel compares the whole address space with RLIMIT_MEMLOCK, and this
 * library by itself is larger than the usual limit. So we make that comparison without memtrack's memory, and lock the
 * program's mappings one by one. */
#pragma once

/* These take the place of mlockall and munlockall. They return 0 or -errno. */
long mt_lock_all(int flags);
long mt_unlock_all(void);
