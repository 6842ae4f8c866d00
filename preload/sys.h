/* Raw system calls. Nothing here allocates, takes a lock or sets errno. */
#pragma once

#include <errno.h>

#include "arch.h"

/* The longest that the library waits for a collector that shows no sign of life. */
enum { MT_TIMEOUT_MS = 5000 };

static inline bool mt_failed(long result) {
    return (unsigned long)result > -4096UL;
}

static inline uintptr_t mt_page_start(uintptr_t address) {
    return address & -mt_page_size();
}

static inline int mt_getpid(void) {
    return (int)mt_syscall(SYS_getpid);
}

static inline int mt_gettid(void) {
    return (int)mt_syscall(SYS_gettid);
}

/* Returns zeroed private pages, or NULL. */
void *mt_map_private(size_t bytes);
/* Replaces a mapping with zeroed private pages, so that late writes to it do no harm. */
void mt_map_over(void *start, size_t bytes);
void mt_unmap(void *start, size_t bytes);
/* Set before the first call of mt_readable. */
MT_EXTERN bool mt_under_valgrind;
/* Tells whether the page at address can be read, without touching it. */
bool mt_readable(uintptr_t address);

/* Calls `visit` for each entry of a directory of /proc whose names are numbers, with the descriptor that reads it.
 * Returns false if it could not list them all. */
bool mt_list_numbers(const char *path, void (*visit)(int number, int directory, void *argument), void *argument);
void mt_close_from(int first);

uint64_t mt_now_ns(void);
void mt_futex_wait(uint32_t *word, uint32_t expected, unsigned milliseconds);
void mt_futex_wake(uint32_t *word);

/* Blocks every signal except SIGSYS, and returns the mask to restore. */
uint64_t mt_block_signals(void);
void mt_set_signal_mask(uint64_t mask);
_Noreturn void mt_exit_now(int status);
