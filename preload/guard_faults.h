/* Turns a fault on a guard page into a report, after which the program goes on. Also reports what it can when a crash
 * is about to end the process. */
#pragma once

#include "arch.h"

/* Call this at start-up, if the process has guards. */
void mt_catch_faults(void);

/* Does what mt_report_access does, for the instruction that a signal has interrupted. If `bytes` is 0, the collector
 * finds it by decoding the instruction. Call it with signals blocked. It needs little of the caller's stack. */
void mt_report_instruction(const ucontext_t *interrupted, uintptr_t address, size_t bytes, uint64_t access);
