/* Compiler shorthands and raw system calls. Nothing here allocates, locks or sets errno. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

#include "../wire/wire.h"
#include "arch_amd64.h"

#define MT_EXPORT __attribute__((visibility("default")))
#define MT_INLINE static inline __attribute__((always_inline))
#define MT_COLD __attribute__((cold, noinline))
/* Initial-exec, because any other model may call malloc on first use. */
#define MT_TLS __thread __attribute__((tls_model("initial-exec")))
#define mt_likely(condition) __builtin_expect(!!(condition), 1)
#define mt_unlikely(condition) __builtin_expect(!!(condition), 0)
#define mt_count(array) (sizeof(array) / sizeof *(array))

#define mt_load(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)
#define mt_store(place, value) __atomic_store_n(place, value, __ATOMIC_RELEASE)
#define mt_add(place, amount) __atomic_add_fetch(place, amount, __ATOMIC_SEQ_CST)
#define mt_swap(place, value) __atomic_exchange_n(place, value, __ATOMIC_SEQ_CST)
#define mt_cas(place, expected, value)                                                                                 \
    __atomic_compare_exchange_n(place, expected, value, false, __ATOMIC_SEQ_CST, __ATOMIC_ACQUIRE)
/* Orders memory accesses against a signal handler on the same thread. */
#define mt_signal_fence() __atomic_signal_fence(__ATOMIC_SEQ_CST)

#define mt_syscall(...) mt_syscall_padded(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define mt_syscall_padded(number, a, b, c, d, e, f, ...)                                                               \
    mt_syscall6(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

#pragma GCC visibility push(hidden)

static inline bool mt_failed(long result) {
    return (unsigned long)result > -4096UL;
}

static inline bool mt_within(struct mt_range range, uintptr_t address) {
    return address - range.start < range.end - range.start;
}

static inline uintptr_t mt_round_up(uintptr_t value, uintptr_t unit) {
    return (value + unit - 1) & -unit;
}

static inline int mt_getpid(void) {
    return (int)mt_syscall(SYS_getpid);
}

static inline int mt_gettid(void) {
    return (int)mt_syscall(SYS_gettid);
}

/* Returns zeroed private pages, or NULL. */
void *mt_map_private(size_t bytes);
/* Puts zeroed private pages in place of a mapping. */
void mt_map_over(void *start, size_t bytes);
void mt_unmap(void *start, size_t bytes);
/* Tells whether the page at address can be read, without touching it. */
bool mt_readable(uintptr_t address);

void mt_close_from(int first);

uint64_t mt_now_ns(void);
void mt_futex_wait(uint32_t *word, uint32_t expected, unsigned milliseconds);
void mt_futex_wake(uint32_t *word);

/* Blocks every signal and returns the mask to restore. */
uint64_t mt_block_signals(void);
void mt_set_signal_mask(uint64_t mask);
_Noreturn void mt_exit_now(int status);

#pragma GCC visibility pop
