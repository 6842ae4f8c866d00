/* The interposed functions that end a process, or register what it does at its end. */
#include <stdlib.h>
#include <unistd.h>

#include "hook_cases_frameworks.h"
#include "libc_next.h"
#include "life_exit.h"
#include "life_root.h"
#include "record_writer.h"

/* These end in a jump, so that they leave no frame in the stacks of exit handlers. The compiler makes no such jump in a
 * function that never returns, so they are declared under other names. */
MT_EXPORT void queued_exit(int status) __asm__("exit");
MT_EXPORT void queued_quick_exit(int status) __asm__("quick_exit");

static void note_exit_call(void) {
    if (mt_injects_failures() && mt_is_tracked_process())
        mt_raise_flag(MT_FLAG_CALLED_EXIT);
}

static void (*await_turn(void **cache, const char *name))(int) {
    mt_ensure_started();
    void *next = mt_next_function(cache, name);
    note_exit_call();
    mt_queue_for_exit();
    return next;
}

void queued_exit(int status) {
    static void *cache;
    await_turn(&cache, "exit")(status);
}

void queued_quick_exit(int status) {
    static void *cache;
    await_turn(&cache, "quick_exit")(status);
}

MT_EXPORT void _exit(int status) {
    mt_ensure_started();
    /* A sanitizer intercepts _exit to do its own checks. */
    if (mt_bypass == MT_FLAG_SANITIZER)
        MT_NEXT(_exit)(mt_unchecked_status(status));
    note_exit_call();
    mt_exit_checked(status);
}

MT_EXPORT void _Exit(int status) {
    note_exit_call();
    mt_exit_checked(status);
}

MT_EXPORT int __cxa_atexit(void (*handler)(void *), void *argument, void *module) {
    mt_register_exit_handlers();
    mt_on_static_object(argument, module);
    return MT_NEXT(__cxa_atexit)(handler, argument, module);
}

MT_EXPORT int __cxa_at_quick_exit(void (*handler)(void *), void *module) {
    mt_register_exit_handlers();
    return MT_NEXT(__cxa_at_quick_exit)(handler, module);
}

MT_EXPORT int on_exit(void (*handler)(int, void *), void *argument) {
    mt_register_exit_handlers();
    return MT_NEXT(on_exit)(handler, argument);
}
