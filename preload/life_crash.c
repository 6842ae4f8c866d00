#include "life_crash.h"

#include "libc_modules.h"
#include "libc_next.h"
#include "life_abort.h"
#include "life_exit.h"
#include "life_fault.h"
#include "life_request.h"
#include "life_room.h"
#include "sys_signal_stack.h"
#include "unwind_context.h"

struct crash {
    /* The signal's number, or 0, with the flags of MT_EVENT_SIGNAL. */
    uint64_t signal;
    struct mt_fault fault;
    const ucontext_t *interrupted;
    /* Set if the fault comes of a null pointer. */
    bool is_near_zero;
};

/* The thread's latest fault, which is a crash if the process ends in its handler. */
static MT_TLS struct crash latest;
/* A fork inherits these. The probes are the latest instructions whose faults were caught before the failure. */
static bool has_failed;
static uintptr_t probes[16];
static unsigned probe_count;
/* The process that is known to have crashed, and the one whose crash suggests that its memory is corrupt. */
static int crashed_pid, damaged_pid;
/* What mt_before_last_scan was at the start. */
static void (*check_guards)(void);

void mt_note_failure(void) {
    has_failed = true;
    mt_remember_calls();
    mt_store(&mt_state.process->failed_thread, mt_gettid());
}

static struct crash crash_of(const siginfo_t *information, const ucontext_t *interrupted) {
    enum { NEAR_BYTES = 1 << 20 };
    bool is_near_zero = information->si_signo == SIGSEGV && information->si_code == SEGV_MAPERR &&
                        (uintptr_t)information->si_addr + mt_page_size() < NEAR_BYTES;
    return (struct crash){(uint64_t)information->si_signo, mt_fault_of(information, interrupted), interrupted,
                          is_near_zero};
}

/* A vfork child's death leaves its parent's heap in use. */
static bool has_own_heap(void) {
    return mt_is_tracking() && mt_is_tracked_process();
}

static void send_crash(const struct crash *crash) {
    if (!has_own_heap())
        return;
    if (!(crash->signal & MT_SIGNAL_CAUGHT)) {
        crashed_pid = mt_state.pid;
        damaged_pid = crash->is_near_zero ? damaged_pid : mt_state.pid;
    }
    mt_send_fault(MT_EVENT_SIGNAL, crash->signal, &crash->fault, crash->interrupted);
}

/* ---- The end of the process ---- */

/* Another signal's context may since have taken the place of the fault's. */
static bool is_handling_fault(void) {
    return latest.signal && mt_is_in_handler(latest.interrupted) &&
           *mt_saved_register(latest.interrupted, MT_RETURN) == latest.fault.pc;
}

static void send_handled_fault(void *unused) {
    (void)unused;
    if (is_handling_fault())
        send_crash(&latest);
}

static void before_last_scan(void) {
    if (latest.signal)
        mt_call_with_room(send_handled_fault, NULL);
    if (check_guards)
        check_guards();
}

/* A fault's handler may end the process by another signal. Or it sends its own again, which comes as it returns. */
static void send_cause_of_death(void *argument) {
    const struct crash *last = argument;
    if (latest.fault.pc == last->fault.pc)
        latest.interrupted = last->interrupted;
    if (is_handling_fault())
        send_crash(&latest);
    else if (last->signal != SIGABRT && crashed_pid != mt_getpid())
        send_crash(last);
    if (check_guards && has_own_heap())
        check_guards();
}

/* A crash on the null pointer that a function has returned must not hide what that function has lost. But inside a
 * hook, the records may be behind the heap. */
static void before_death(const siginfo_t *information, const ucontext_t *interrupted) {
    struct crash last = crash_of(information, interrupted);
    mt_call_with_room(send_cause_of_death, &last);
    bool is_own_doing = crashed_pid == mt_state.pid || information->si_pid == mt_state.pid;
    bool is_in_hook = mt_own_writer && mt_own_writer->holder;
    if (is_own_doing && damaged_pid != mt_state.pid && !is_in_hook && mt_is_tracked_process())
        mt_request_death_scan(information->si_signo, interrupted);
}

/* ---- Signals as they come ---- */

static void send_if_libc_aborts(void *argument) {
    const struct crash *crash = argument;
    if (mt_aborts_for_damage(crash->interrupted))
        send_crash(crash);
}

static void send_look(void *interrupted) {
    uint64_t ends_wait = mt_has_ended_wait(interrupted);
    mt_send_event(mt_handler_frame(interrupted), MT_EVENT_LOOK, (uint64_t)mt_gettid(), &ends_wait, 1);
}

/* The process is about to be killed. A thread whose wait the signal has ended must not run on meanwhile. */
static void show_where_stuck(ucontext_t *interrupted) {
    mt_call_with_room(send_look, interrupted);
    while (mt_has_ended_wait(interrupted) && mt_check_collector())
        mt_futex_wait(&(uint32_t){0}, 0, MT_TIMEOUT_MS);
}

bool mt_claim_crash(const siginfo_t *information, ucontext_t *interrupted, bool is_fatal) {
    struct crash crash = crash_of(information, interrupted);
    bool is_from_outside = information->si_code == SI_TKILL && information->si_pid != mt_getpid();
    if (is_from_outside && mt_is_tracked_process() && mt_load(&mt_state.process->is_stuck)) {
        show_where_stuck(interrupted);
        return true;
    }
    /* That is the breakpoint of --break-at. */
    if (crash.signal == SIGTRAP && mt_within(mt_layout.library, crash.fault.pc))
        return false;
    if (information->si_code > 0 && !is_fatal)
        latest = crash;
    if (crash.signal == SIGABRT)
        mt_call_with_room(send_if_libc_aborts, &crash);
    if (is_fatal)
        before_death(information, interrupted);
    return false;
}

/* ---- The program's handlers ---- */

/* A runtime may fault as part of its work, but seldom near address 0 other than in the code that it has generated.
 * cmocka's handler is there only for crashes. */
static bool looks_like_crash(mt_handler *handler) {
    struct mt_module module;
    if (latest.is_near_zero)
        return ~latest.fault.inverted_address == latest.fault.pc || mt_find_module(latest.fault.pc, &module);
    return mt_find_module((uintptr_t)handler, &module) && mt_symbol_in(module.map, "_cmocka_run_group_tests");
}

/* The plain run of a sweep reports all such faults, so that the other runs can be compared with it. */
static bool follows_from_failure(uintptr_t pc) {
    for (size_t i = 0; i < mt_count(probes); i++)
        if (pc && probes[i] == pc)
            return false;
    if (has_failed || mt_state.config.injection.mode == MT_INJECT_SURVEY)
        return true;
    probes[mt_add(&probe_count, 1) % mt_count(probes)] = pc;
    return false;
}

static void send_caught(void *unused) {
    (void)unused;
    struct crash caught = latest;
    caught.signal |= MT_SIGNAL_CAUGHT;
    send_crash(&caught);
}

static void send_resumed(void *pc) {
    mt_send_event(NULL, MT_EVENT_RESUMED, 0, &(uint64_t){(uintptr_t)pc}, 1);
}

/* The handler may leave by longjmp, after which the stack of the fault is gone. So it is reported first, and taken back
 * if the handler returns. */
static __attribute__((noinline)) void handle_likely_crash(mt_handler *handler, siginfo_t *information,
                                                          void *interrupted) {
    uintptr_t pc = latest.fault.pc;
    mt_call_with_room(send_caught, NULL);
    handler(information->si_signo, information, interrupted);
    mt_call_with_room(send_resumed, (void *)pc);
}

/* abort ends the process even if the handler returns, and does so past the hooks. */
static __attribute__((noinline)) void handle_abort(mt_handler *handler, siginfo_t *information, void *interrupted) {
    handler(SIGABRT, information, interrupted);
    if (!mt_is_in_abort(interrupted))
        return;
    mt_block_signals();
    before_death(information, interrupted);
    mt_take_default_action(SIGABRT, information, interrupted);
}

static void call_handler(int number, siginfo_t *information, void *interrupted, mt_handler *handler) {
    mt_spare_signal_stack();
    if (number == SIGABRT)
        handle_abort(handler, information, interrupted);
    else if (information->si_code > 0 && looks_like_crash(handler) && follows_from_failure(latest.fault.pc))
        handle_likely_crash(handler, information, interrupted);
    else
        handler(number, information, interrupted);
}

void mt_catch_crashes(mt_claim *claim) {
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT};
    check_guards = mt_swap(&mt_before_last_scan, before_last_scan);
    mt_call_handler = call_handler;
    for (size_t i = 0; i < mt_count(crashes); i++)
        mt_share_signal(crashes[i], claim);
    mt_lend_signal_stacks();
}
