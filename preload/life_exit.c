#include "life_exit.h"

#include <stdio.h>
#include <stdlib.h>

#include "libc_next.h"
#include "life_join.h"
#include "life_request.h"

int __cxa_at_quick_exit(void (*handler)(void *, int), void *module);

void mt_exit_checked(int status) {
    if (!mt_is_tracked_process())
        mt_exit_now(status);
    if (mt_load(&mt_wiped.allocated) || mt_state.config.must_wait || mt_state.config.takes_inventory)
        mt_exit_now(mt_request_scan(MT_REQUEST_EXIT, status & 0xff));
    mt_state.process->status = status & 0xff;
    mt_store(&mt_state.process->state, MT_STATE_EXITED_EMPTY);
    mt_exit_now(status);
}

/* All that exit has left to do after this handler is to flush. Returning to it with parked threads could hang. */
static void after_exit_handlers(int status, void *unused) {
    (void)unused;
    if (mt_load(&mt_state.phase) != MT_TRACKING || mt_load(&mt_wiped.generation) == MT_GENERATION_FORKED)
        return;
    /* A vfork child has just taken this handler off the list that it shares with its parent. */
    if (!mt_is_tracked_process())
        ((__typeof__(&on_exit))mt_symbol_in(mt_libc, "on_exit"))(after_exit_handlers, NULL);
    /* This is exit's own clean-up; fflush(NULL) would wait for a thread that sits in fgets. */
    fcloseall();
    mt_exit_checked(status);
}

static void after_quick_exit_handlers(void *unused, int status) {
    (void)unused;
    mt_exit_checked(status);
}

void mt_register_exit_handlers(void) {
    static bool registered;
    if (mt_load(&registered) || !mt_is_tracking() || mt_swap(&registered, true))
        return;
    int saved = errno;
    ((__typeof__(&on_exit))mt_symbol_in(mt_libc, "on_exit"))(after_exit_handlers, NULL);
    ((__typeof__(&__cxa_at_quick_exit))mt_symbol_in(mt_libc, "__cxa_at_quick_exit"))(after_quick_exit_handlers, NULL);
    errno = saved;
}
