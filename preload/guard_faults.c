#include "guard_faults.h"

#include "guard.h"
#include "guard_calls.h"
#include "libc_next.h"
#include "life_share.h"
#include "record_event.h"

/* The thread's latest fault that was not the guards'. A program's handler may end the process by another signal. The
 * address is inverted, because it may be in a block. The access word is 0 if there is nothing to report. */
static MT_TLS struct fault {
    uintptr_t pc, inverted_address;
    uint64_t access;
} last_fault;

/* The handler may be on a signal stack of a few KiB, or at the end of a thread's. */
static void call_with_room(void (*function)(void *), void *argument) {
    enum { STACK_BYTES = 64 << 10 };
    char *stack = mt_map_private(STACK_BYTES);
    if (!stack) {
        function(argument);
        return;
    }
    mt_call_on_stack(argument, function, stack + STACK_BYTES);
    mt_unmap(stack, STACK_BYTES);
}

struct bad_access {
    const ucontext_t *interrupted;
    uintptr_t address;
    uint64_t access;
};

static void report_access(void *argument) {
    const struct bad_access *bad = argument;
    mt_report_access(mt_handler_frame(bad->interrupted), bad->address, 0, bad->access);
}

/* A call through a bad pointer has no frame yet. This takes the thread back to its call, if it has come by one. */
static void undo_wild_call(uintptr_t *pc, uintptr_t *sp, const ucontext_t *interrupted) {
    struct mt_module module;
    if (!mt_readable(*sp) || !mt_find_module(mt_return_address_on_entry(interrupted), &module))
        return;
    *pc = mt_return_address_on_entry(interrupted) - 1;
    *sp += mt_return_address_depth(0);
}

static void report_last_fault(const ucontext_t *interrupted) {
    uintptr_t *pc = (uintptr_t *)mt_saved_register(interrupted, MT_RETURN);
    uintptr_t *sp = (uintptr_t *)mt_saved_register(interrupted, MT_SP);
    const uintptr_t real_pc = *pc, real_sp = *sp, address = ~last_fault.inverted_address;
    uint64_t words[3 + MT_RETURN] = {last_fault.access, address, last_fault.pc};
    for (int column = 0; column < MT_RETURN; column++)
        words[3 + column] = *mt_saved_register(interrupted, column);
    if (real_pc == address)
        undo_wild_call(pc, sp, interrupted);
    mt_send_event(mt_handler_frame(interrupted), MT_EVENT_CRASH, real_pc == last_fault.pc, words, mt_count(words));
    *pc = real_pc, *sp = real_sp;
    last_fault.access = 0;
}

static void report_death(void *interrupted) {
    /* A vfork child's death leaves its parent's heap in use. */
    if (!mt_is_tracking() || !mt_is_tracked_process())
        return;
    if (last_fault.access)
        report_last_fault(interrupted);
    mt_check_guards();
}

static bool has_run_out_of_stack(const ucontext_t *interrupted) {
    return !mt_readable(*mt_saved_register(interrupted, MT_SP) - MT_RED_ZONE - 1);
}

static bool on_fault(const siginfo_t *information, ucontext_t *interrupted, bool is_fatal) {
    uintptr_t address = (uintptr_t)information->si_addr, pc = *mt_saved_register(interrupted, MT_RETURN);
    uint64_t access = MT_NOTICE_INSTRUCTION | MT_ACCESS_FAULTED | (mt_fault_writes(interrupted) ? MT_ACCESS_WRITES : 0);
    /* A signal that was sent has no address. */
    bool is_fault = information->si_code > 0;
    if (is_fault && information->si_signo == SIGSEGV && address != pc && mt_open_guard_page(address)) {
        if (!mt_is_checking_call || !(mt_within(mt_layout.libc, pc) || mt_within(mt_layout.library, pc)))
            call_with_room(report_access, &(struct bad_access){interrupted, address, access});
        return true;
    }
    if (is_fault)
        last_fault = (struct fault){pc, ~address, has_run_out_of_stack(interrupted) ? 0 : access};
    if (is_fatal)
        call_with_room(report_death, interrupted);
    return false;
}

/* abort ends the process even if the program's handler returns, and does so past the hooks. */
static bool on_abort(const siginfo_t *information, ucontext_t *interrupted, bool is_fatal) {
    if (is_fatal || information->si_code == SI_TKILL)
        call_with_room(report_death, interrupted);
    return false;
}

void mt_catch_faults(void) {
    mt_share_signal(SIGSEGV, on_fault);
    mt_share_signal(SIGBUS, on_fault);
    mt_share_signal(SIGABRT, on_abort);
}
