/* Memory that is zero again in the child of a fork. The kernel sees to that if it has MADV_WIPEONFORK. gVisor lacks it,
 * as does Linux before 4.14, and there each child must wipe the memory itself. */
#pragma once

#include "sys.h"

/* Asks that whole pages of private, anonymous memory be wiped. Only start-up may call it. */
void mt_wipe_on_fork(void *start, size_t bytes);
/* Tells whether the kernel has accepted every such request so far. */
bool mt_kernel_wipes(void);
/* Wipes what the kernel has refused to. Call it once in each new child, before any hook can run. */
void mt_wipe_by_hand(void);
