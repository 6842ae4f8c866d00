/* Reads machine code, to learn about a frame what no unwind table says. A port adds arch_code_NAME.c. */
#pragma once

#include "arch.h"

/* The next four functions read at most this many bytes on either side of their address. */
enum { MT_CODE_MARGIN = 16 };

/* Tells whether the bytes before an address could be a call, as those before a return address are. */
bool mt_follows_call(uintptr_t address);
/* Tells whether the code at an address returns from a signal handler. */
bool mt_is_signal_return(uintptr_t address);
/* If the bytes before `end` could be an instruction that puts a constant address in a register, returns that address.
 * Otherwise it returns 0. */
uintptr_t mt_address_loaded_before(uintptr_t end);
/* Does the same for the target of a direct call. */
uintptr_t mt_address_called_before(uintptr_t end);

/* How a function has set up its frame pointer. */
struct mt_frame_setup {
    /* If this is 0, the frame pointer points to an mt_frame_link that ends at the caller's stack pointer. Otherwise the
     * function has realigned its stack, and keeps that stack pointer this many bytes below the frame pointer. */
    int realigned_depth;
};

/* Tells whether the function that a return address lies in has a frame pointer of its own. The answer is no unless the
 * code shows it, since the register may just as well hold data or the frame of some outer function. It reads only from
 * `lowest` to MT_CODE_MARGIN bytes past the address. */
bool mt_find_frame_setup(uintptr_t lowest, uintptr_t address, struct mt_frame_setup *setup);

struct mt_access {
    /* The address after the instruction. */
    uintptr_t end;
    /* The size of the access or 0 if that is unknown, and the most that it can be. */
    size_t bytes, max_bytes;
    bool writes;
};

/* Finds the instruction that has hit a watchpoint near `address`, given the registers after the hit and the start of
 * the function. Returns false unless it is a plain access, of all its bytes. It reads up to MT_CODE_MARGIN bytes past
 * the program counter. */
bool mt_find_watched_access(uintptr_t function, const struct mt_sampled_registers *registers, uintptr_t address,
                            struct mt_access *access);
