/* A hardware watchpoint of the calling thread, through perf_event_open.
 *
 * It raises no signal, which a program could block, wait for, or have no stack for. Instead the kernel writes each hit
 * to a ring, with a copy of the stack. The ring's mapping keeps the watchpoint alive, so it holds no descriptor.
 * Neither passes to a child or through an exec. */
#pragma once

#include "sys.h"

enum { MT_HIT_STACK_BYTES = 3 << 10 };

/* A sample as the kernel writes it. The registers are those from after the instruction. */
struct mt_hit {
    uint64_t header, abi;
    struct mt_sampled_registers registers;
    uint64_t stack_capacity;
    uintptr_t stack[MT_HIT_STACK_BYTES / sizeof(uintptr_t)];
    uint64_t stack_bytes;
};

struct mt_watchpoint;

/* Tells whether watchpoints would take nothing that the program or its debugger may need. */
bool mt_watchpoints_are_harmless(void);
/* Watches reads and writes of 1, 2, 4 or 8 aligned bytes, until the ring is full. Returns NULL if that is refused. It
 * has a descriptor open meanwhile, so no other thread or signal handler may run. */
struct mt_watchpoint *mt_open_watchpoint(uintptr_t address, size_t bytes);
/* Returns the hit that follows `previous`, or the first if that is NULL. Returns NULL after the last. */
const struct mt_hit *mt_next_hit(const struct mt_watchpoint *watchpoint, const struct mt_hit *previous);
void mt_close_watchpoint(struct mt_watchpoint *watchpoint);
