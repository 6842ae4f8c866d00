/* LeakSanitizer's interface, for code that already calls it through weak references. */
#pragma once

#include "sys.h"

#pragma GCC visibility push(hidden)

/* The status with which __lsan_do_leak_check ends a process that leaks. */
enum { MT_LEAK_STATUS = 23 };

void mt_ignore_block(const void *inside);
void mt_change_root_region(const void *start, size_t bytes, bool add);
/* Returns whether there are leaks that fail the run. */
bool mt_check_now(enum mt_request request);

#pragma GCC visibility pop
