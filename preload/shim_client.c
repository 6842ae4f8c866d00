#include "hook_client.h"

/* A module's start-up code calls this, if any module defines it, so that a profiler can start. */
MT_EXPORT void __gmon_start__(void) {
    mt_prepare_constructors((uintptr_t)MT_CALLER);
}
