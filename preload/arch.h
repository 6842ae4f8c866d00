/* Everything that depends on the processor. A port adds arch_NAME.h and arch_NAME.c, where NAME is Go's name for the
 * processor, so that the go command compiles only the right one. They define the functions declared below, and all
 * the constants and inline functions that arch_amd64.h has. */
#pragma once

#include <signal.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "base.h"

#if defined(__linux__) && defined(__x86_64__) && !defined(__ILP32__)
#include "arch_amd64.h"
#else
#error "memtrack supports only Linux on x86-64 with glibc"
#endif

/* Makes a system call, and returns its result or -errno. Unlike libc's wrappers, it is no cancellation point and leaves
 * errno alone. */
#define mt_syscall(...) mt_syscall_padded(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define mt_syscall_padded(number, a, b, c, d, e, f, ...)                                                               \
    mt_syscall6(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

/* Installs a signal handler past libc, which refuses the signals that it reserves. `flags` may be SA_ONSTACK. If
 * `previous` is given, it gets the handler that was there before, or NULL, unless that was this same handler. */
typedef void mt_handler(int, siginfo_t *, void *);
void mt_install_handler(int number, mt_handler *handler, int flags, mt_handler **previous);

struct mt_disposition {
    /* A function, SIG_DFL or SIG_IGN. */
    void (*handler)(int);
    bool uses_signal_stack;
};
struct mt_disposition mt_disposition_of(int number);
/* Sets a signal's handler to SIG_DFL or SIG_IGN. */
void mt_remove_handler(int number, void (*replacement)(int));

/* Calls function(argument) on another stack. */
void mt_call_on_stack(void *argument, void (*function)(void *), char *stack_top);

/* Tells whether a signal interrupted the thread in a system call. */
bool mt_is_in_system_call(const ucontext_t *interrupted);
/* Tells whether that call will fail because of the signal. */
bool mt_has_ended_wait(const ucontext_t *interrupted);
/* Fills context->more_registers with the places where the kernel saved the interrupted thread's vector registers. */
void mt_find_vector_registers(struct mt_context *context, const ucontext_t *interrupted);

/* Looks for Go's runtime.exit in a segment of code, and patches it to call `handler` on the given stack. */
void mt_patch_go_exit(uint8_t *segment, size_t bytes, void (*handler)(int status), char *stack_top);
