/* Compiler shorthands and small helpers, for every layer.
 *
 * cgo needs the library's files in one folder, so the prefix of a file's name gives its layer. A file may include and
 * call only its own layer and those below it, which test/unit checks:
 *
 *   entry_   the library run as a collector
 *   shim_    the interposed functions; those of the allocator are in shim.c, at the top of the tree
 *   hook_    what the interposed functions do, and start-up
 *   guard_   the guarded heap, and the checks of accesses to it
 *   life_    the process's life: handshake, fork, exec, scans and exit
 *   record_  each thread's writer, and the records of allocations and frees
 *   unwind_  stack walks
 *   wire_    the library's end of wire.h: shared memory, rings and sequence numbers
 *   libc_    the C library and the dynamic loader; only libc_glibc.[ch] know glibc's internals
 *   sys_     the kernel
 *   arch_    the processor; only the files with amd64 in their names know x86-64
 *
 * The one call upward is from record_writer.c to mt_start, because a hook may run before any constructor. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "../wire/wire.h"

/* Marks a symbol that programs see. It must also be in exports.map, which hides all others. */
#define MT_EXPORT __attribute__((visibility("default")))
/* Declares a variable, or a function in assembly, that code can then address directly instead of through the GOT. */
#define MT_EXTERN __attribute__((visibility("hidden"))) extern
#define MT_INLINE static inline __attribute__((always_inline))
#define MT_CALLER __builtin_return_address(0)
#define MT_COLD __attribute__((cold, noinline))
/* Thread-local variables use the initial-exec model, because the others may call malloc on first use. */
#define MT_TLS __thread __attribute__((tls_model("initial-exec")))
/* Marks a zeroed variable of a page or more. Kept apart, such variables do not spread the small ones over many pages,
 * each of which would cost every process a page fault. */
#define MT_LARGE __attribute__((section(".bss.large")))
/* Marks a variable of whole pages that is given to mt_wipe_on_fork. Side by side, such variables make one mapping. */
#define MT_WIPED __attribute__((section(".bss.wiped")))
#define mt_likely(condition) __builtin_expect(!!(condition), 1)
#define mt_unlikely(condition) __builtin_expect(!!(condition), 0)
#define mt_count(array) (sizeof(array) / sizeof *(array))

#define mt_load(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)
#define mt_store(place, value) __atomic_store_n(place, value, __ATOMIC_RELEASE)
#define mt_add(place, amount) __atomic_add_fetch(place, amount, __ATOMIC_SEQ_CST)
#define mt_swap(place, value) __atomic_exchange_n(place, value, __ATOMIC_SEQ_CST)
/* Compare and swap. If it fails, it stores the value that it found in *expected. */
#define mt_cas(place, expected, value)                                                                                 \
    __atomic_compare_exchange_n(place, expected, value, false, __ATOMIC_SEQ_CST, __ATOMIC_ACQUIRE)
/* Orders memory accesses against a signal handler on the same thread. */
#define mt_signal_fence() __atomic_signal_fence(__ATOMIC_SEQ_CST)

static inline bool mt_within(struct mt_range range, uintptr_t address) {
    return address - range.start < range.end - range.start;
}

static inline uintptr_t mt_round_up(uintptr_t value, uintptr_t unit) {
    return (value + unit - 1) & -unit;
}

/* Turns an address into a value that no scan takes for it, or turns that value back. A walk of the stack may leave
 * copies of its caller's variables behind, and a copy of a block's address would hide a leak. */
MT_INLINE void *mt_disguise(void *address) {
    /* The two asm statements keep the compiler from moving the flip across a call, either way. */
    __asm__ volatile("" : "+r"(address));
    uintptr_t flipped = ~(uintptr_t)address;
    __asm__ volatile("" : "+r"(flipped));
    return (void *)flipped;
}

/* Returns the number that the text's leading digits spell, or 0 if there are none. */
static inline unsigned mt_parse_decimal(const char *text) {
    unsigned number = 0;
    for (; *text >= '0' && *text <= '9'; text++)
        number = number * 10 + (unsigned)(*text - '0');
    return number;
}
