/* Everything that depends on which C library the program uses. A port adds libc_NAME.h and libc_NAME.c. They define
 * the functions declared below, and all the constants and inline functions that libc_glibc.h has. */
#pragma once

#include <link.h>

#include "sys.h"

#ifdef __GLIBC__
#include "libc_glibc.h"
#else
#error "memtrack supports only Linux on x86-64 with glibc"
#endif

struct mt_module {
    const struct link_map *map;
    struct mt_range range;
    /* The .eh_frame_hdr section, or NULL. */
    const uint8_t *frame_index;
};

MT_EXTERN struct link_map *mt_libc;
/* The address that a function started by makecontext returns to. */
MT_EXTERN uintptr_t mt_coroutine_end;

MT_EXTERN struct mt_thread_fields mt_thread_fields;

/* Sets the variables above. Call it before any function below. */
void mt_find_libc(void);

/* Finds the module that holds an address, without taking a lock. Returns false if there is none. */
bool mt_find_module(uintptr_t address, struct mt_module *module);

/* Returns the thread ID that libc has recorded for the caller. In a vfork child or a task from a bare clone, that is
 * the ID of the thread whose memory it borrows. */
int mt_recorded_tid(void);
/* Returns the stack of the calling thread, which must not be the main one, or an empty range if it is unknown. */
struct mt_range mt_thread_stack(void);
/* Does the same for any thread. The range starts with a guard, whose size goes to *guard_bytes. */
struct mt_range mt_stack_of(uintptr_t thread_pointer, size_t *guard_bytes);
/* libc's flag that says the process has never had a second thread, or NULL if libc has no such flag. */
MT_EXTERN const char *mt_single_threaded;
static inline bool mt_is_single_threaded(void) {
    return mt_single_threaded && *mt_single_threaded;
}
/* For a libc without that flag: tells whether this thread has created another, or was created by one. */
bool mt_knows_other_threads(void);

/* Tells whether libc's debugging allocator is loaded ahead of this library. */
bool mt_has_debug_allocator(void);
/* Returns the byte with which the user has asked libc to fill new blocks, or 0. */
unsigned char mt_fill_byte(void);

/* Returns what libc has printed before its latest abort, or NULL. */
const char *mt_abort_message(void);

/* Register a handler with libc itself, past the hooks. The handler gets the exit status. */
void mt_run_at_exit(void (*handler)(int status, void *unused));
void mt_run_at_quick_exit(void (*handler)(void *unused, int status));
/* Flushes every stream as exit would. */
void mt_flush_streams(void);

/* Replaces the process with this library, run as a program. Returns only if that fails. */
void mt_exec_this_library(char **variables);
