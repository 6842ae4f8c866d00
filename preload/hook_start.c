/* Starts the library, from whichever runs first: a hook or the constructor. */
#include "guard_faults.h"
#include "hook_cases_frameworks.h"
#include "hook_guarded.h"
#include "hook_modules.h"
#include "hook_signals.h"
#include "libc_forks.h"
#include "libc_next.h"
#include "life_connect.h"
#include "life_exit.h"
#include "life_fork.h"
#include "life_join.h"
#include "life_root.h"
#include "record_writer.h"
#include "sys_log.h"
#include "sys_masks.h"
#include "sys_wipe.h"

/* memtrack's own programs export this symbol too, which tells the library not to track them. */
MT_EXPORT const char memtrack_is_collector = 1;

static void start(void) {
    mt_find_next();
    mt_remember_stderr();
    mt_prepare_unwinding();
    mt_prepare_sequence();
    mt_state.fill = mt_fill_byte();
    mt_wipe_on_fork(&mt_wiped, sizeof mt_wiped);
    if (mt_symbol_in(mt_executable(), "memtrack_is_collector"))
        mt_turn_off();
    else
        mt_join_collector(true);
    if (mt_is_on() && !mt_kernel_wipes())
        mt_wipe_in_libc_forks();
    if (mt_is_on() && !mt_bypass)
        mt_hook_initial_modules();
    bool wants_guards = mt_state.config.checks & MT_CHECK_GUARDS;
    if (mt_is_on() && !mt_bypass && (wants_guards || mt_injects_failures())) {
        if (wants_guards)
            mt_guard_heap();
        mt_catch_faults();
        mt_hook_signals();
    }
}

void mt_start(void) {
    uint64_t mask = mt_block_signals();
    enum mt_phase phase = MT_UNSTARTED;
    if (mt_cas(&mt_state.phase, &phase, MT_STARTING)) {
        start();
        mask = mt_kernel_mask(mask);
    } else if (phase == MT_TRACKING && mt_is_new_child()) {
        mt_adopt_child();
    }
    mt_set_signal_mask(mask);
}

__attribute__((constructor)) static void construct(void) {
    bool is_tracking = mt_is_tracking();
    mt_settle_gate();
    if (!is_tracking && !mt_may_be_gated())
        return;
    mt_register_exit_handlers();
    mt_redirect_go_exit();
    mt_watch_c_frameworks();
    /* This cannot be done earlier, because libc's own constructor resets environ. */
    mt_publish_run();
}
