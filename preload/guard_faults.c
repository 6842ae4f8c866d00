#include "guard_faults.h"

#include "guard.h"
#include "guard_calls.h"
#include "libc_next.h"
#include "life_crash.h"
#include "life_fault.h"

/* The thread's latest fault that was not the guards'. A program's handler may end the process by another signal. The
 * access word is 0 if there is nothing to report. */
static MT_TLS struct mt_fault last_fault;

struct bad_access {
    const ucontext_t *interrupted;
    uintptr_t address;
    uint64_t access;
};

static void report_access(void *argument) {
    const struct bad_access *bad = argument;
    mt_report_access(mt_handler_frame(bad->interrupted), bad->address, 0, bad->access);
}

static void report_death(void *interrupted) {
    /* A vfork child's death leaves its parent's heap in use. */
    if (!mt_is_tracking() || !mt_is_tracked_process())
        return;
    if (last_fault.access)
        mt_send_fault(MT_EVENT_CRASH, *mt_saved_register(interrupted, MT_RETURN) == last_fault.pc, &last_fault,
                      interrupted);
    last_fault.access = 0;
    mt_check_guards();
}

static bool has_run_out_of_stack(const ucontext_t *interrupted) {
    return !mt_readable(*mt_saved_register(interrupted, MT_SP) - MT_RED_ZONE - 1);
}

static bool has_hit_guard_page(const siginfo_t *information, const ucontext_t *interrupted) {
    struct mt_fault fault = mt_fault_of(information, interrupted);
    uintptr_t address = ~fault.inverted_address;
    if (!fault.access || information->si_signo != SIGSEGV || address == fault.pc || !mt_open_guard_page(address))
        return false;
    if (!mt_is_checking_call || !(mt_within(mt_layout.libc, fault.pc) || mt_within(mt_layout.library, fault.pc)))
        mt_call_with_room(report_access, &(struct bad_access){interrupted, address, fault.access});
    return true;
}

static bool on_fault(const siginfo_t *information, ucontext_t *interrupted, bool is_fatal) {
    if (has_hit_guard_page(information, interrupted))
        return true;
    if (information->si_code > 0)
        last_fault = has_run_out_of_stack(interrupted) ? (struct mt_fault){0} : mt_fault_of(information, interrupted);
    if (is_fatal)
        mt_call_with_room(report_death, interrupted);
    return false;
}

/* abort ends the process even if the program's handler returns, and does so past the hooks. */
static bool on_abort(const siginfo_t *information, ucontext_t *interrupted, bool is_fatal) {
    if (is_fatal || information->si_code == SI_TKILL)
        mt_call_with_room(report_death, interrupted);
    return false;
}

static bool on_any_crash(const siginfo_t *information, ucontext_t *interrupted, bool is_fatal) {
    return has_hit_guard_page(information, interrupted) || mt_claim_crash(information, interrupted, is_fatal);
}

void mt_catch_faults(void) {
    if (mt_injects_failures()) {
        mt_catch_crashes(on_any_crash);
        return;
    }
    mt_share_signal(SIGSEGV, on_fault);
    mt_share_signal(SIGBUS, on_fault);
    mt_share_signal(SIGABRT, on_abort);
}
