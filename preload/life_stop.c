#include "life_stop.h"

#include <dirent.h>
#include <fcntl.h>

#include "libc.h"
#include "life_room.h"
#include "life_share.h"
#include "life_signal.h"
#include "record_writer.h"
#include "sys_sandbox.h"
#include "unwind_context.h"

_Static_assert((int)MT_LIBC_STOP_SIGNAL == (int)MT_STOP_SIGNAL, "the collector sends the signal that is handled here");

MT_TLS volatile bool mt_waits_to_exit;

static const int crashes[] = {SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGFPE, SIGTRAP};

static bool forced;
/* The ID of the first thread that has run the program's destructors, or 0. */
static int finishing;
/* The ID of the thread that stops the others for the exit, or 0. */
static int exiting;
/* SA_ONSTACK or 0, for the handlers at the exit. */
static int exit_flags;
static mt_handler *libc_handler;
/* A futex, set while a thread that is short of stack uses the spare one. */
static uint32_t spare_is_taken;
/* Where the exiting thread goes on if it reads the memory of a thread that has just ended. */
static struct {
    volatile bool is_set;
    void *place[5];
} recovery;

bool mt_has_had_threads(void) {
    return mt_single_threaded ? !*mt_single_threaded : mt_knows_other_threads() || mt_load(&mt_sequence.more_writers);
}

struct parking {
    struct mt_context context;
    const ucontext_t *interrupted;
};

static void describe(void *argument) {
    struct parking *parking = argument;
    mt_describe_interrupted(&parking->context, parking->interrupted, mt_waits_to_exit);
}

static void describe_on_spare_stack(struct parking *parking) {
    static MT_LARGE char stack[32 << 10] __attribute__((aligned(16)));
    while (mt_swap(&spare_is_taken, 1))
        mt_futex_wait(&spare_is_taken, 1, MT_TIMEOUT_MS);
    mt_call_on_stack(parking, describe, stack + sizeof stack);
    mt_store(&spare_is_taken, 0);
    mt_futex_wake(&spare_is_taken);
}

static void park(const ucontext_t *interrupted, uint32_t round) {
    struct mt_process *process = mt_state.process;
    struct parking parking;
    parking.interrupted = interrupted;
    if (mt_has_ample_stack())
        describe(&parking);
    else
        describe_on_spare_stack(&parking);
    parking.context.next = mt_load(&process->parked);
    while (!mt_cas(&process->parked, &parking.context.next, (uintptr_t)&parking.context))
        continue;
    mt_ring_doorbell(process);
    while (mt_load(&mt_state.stop_round) == round)
        mt_futex_wait(&mt_state.stop_round, round, MT_TIMEOUT_MS);
}

static void on_signal(int number, siginfo_t *information, void *interrupted) {
    /* If this process sent the signal and memtrack did not, libc is using it for its own purpose. */
    if (information->si_pid == mt_state.pid && !mt_thread.signalled_itself && !mt_load(&exiting)) {
        if (libc_handler)
            libc_handler(number, information, interrupted);
        return;
    }
    mt_thread.signalled_itself = false;
    uint32_t round = mt_load(&mt_state.stop_round);
    if (round % 2 == 0)
        return;
    for (struct mt_thread_writer *writer = mt_own_writer; writer && !mt_load(&forced); writer = writer->nested)
        if (writer->holder) {
            writer->interrupted = true;
            return;
        }
    park(interrupted, round);
}

static void begin_stop(int flags) {
    mt_install_handler(MT_LIBC_STOP_SIGNAL, on_signal, flags, &libc_handler);
    mt_store(&mt_state.stop_round, mt_state.stop_round | 1);
}

void mt_prepare_stop(void) {
    begin_stop(SA_ONSTACK);
}

/* Without memtrack the process may have ended before this crash, so the thread only waits for the stop signal. If no
 * stop begins, the rest of the exit is slow or needs this thread, and the crash would have happened natively too. */
static void on_crash(int number, siginfo_t *information, void *interrupted) {
    enum { STEP_MS = 10, PATIENCE_MS = 1000 };
    (void)information, (void)interrupted;
    int self = mt_gettid();
    if (self == mt_load(&exiting) && recovery.is_set)
        __builtin_longjmp(recovery.place, 1);
    /* A child that has inherited this handler is not ending, and the exiting thread cannot be spared. */
    if (self == mt_load(&exiting) || self == mt_load(&finishing) || mt_getpid() != mt_state.pid)
        mt_die_of(number);
    mt_set_signal_mask(~mt_signal_bit(MT_LIBC_STOP_SIGNAL) & ~mt_signal_bit(SIGSYS));
    for (int waited = 0; waited < PATIENCE_MS && !mt_load(&exiting); waited += STEP_MS)
        mt_futex_wait(&(uint32_t){0}, 0, STEP_MS);
    if (!mt_load(&exiting))
        mt_die_of(number);
    for (;;)
        mt_futex_wait(&(uint32_t){0}, 0, MT_TIMEOUT_MS);
}

/* A runtime may need its own handlers for as long as its threads run, so those stay. */
void mt_hold_crashes(void) {
    int none = 0;
    if (!mt_has_had_threads() || mt_load(&mt_may_be_sandboxed) || !mt_cas(&finishing, &none, mt_gettid()))
        return;
    for (size_t i = 0; i < mt_count(crashes); i++)
        if (!mt_replace_default(crashes[i], on_crash) && mt_disposition_of(crashes[i]).handler == SIG_DFL)
            mt_install_handler(crashes[i], on_crash, 0, NULL);
}

static void begin_exit(void) {
    mt_store(&exiting, mt_gettid());
    /* A program's alternate signal stacks may be unmapped, tiny or shared, since it may never get a signal. But a Go
     * runtime, which is known by its handler for preemption, has sound ones and no room on its other stacks. In a
     * sandbox we cannot ask where a thread is, so there the alternate stack is the safer guess too. */
    exit_flags = mt_load(&mt_may_be_sandboxed) || mt_disposition_of(SIGURG).uses_signal_stack ? SA_ONSTACK : 0;
    for (size_t i = 0; i < mt_count(crashes); i++)
        mt_install_handler(crashes[i], on_crash, exit_flags, NULL);
    begin_stop(exit_flags);
}

bool mt_prepare_thread(int tid) {
    /* The collector may find a thread that libc does not know, such as one from a bare clone. */
    if (!exiting)
        begin_exit();
    volatile bool has_room = true;
    uint64_t mask = mt_block_signals();
    mt_set_signal_mask(mask & ~mt_signal_bit(SIGSEGV));
    if (__builtin_setjmp(recovery.place) == 0) {
        recovery.is_set = true;
        has_room = mt_make_room(tid, exit_flags);
    }
    recovery.is_set = false;
    mt_set_signal_mask(mask);
    return has_room;
}

static void signal_listed_threads(long directory) {
    static MT_LARGE char entries[4096] __attribute__((aligned(8)));
    for (;;) {
        long bytes = mt_syscall(SYS_getdents64, directory, entries, sizeof entries);
        if (bytes <= 0)
            return;
        for (long at = 0; at < bytes; at += ((struct dirent64 *)(entries + at))->d_reclen) {
            int tid = (int)mt_parse_decimal(((struct dirent64 *)(entries + at))->d_name);
            if (tid && tid != exiting && mt_prepare_thread(tid))
                mt_syscall(SYS_tgkill, mt_state.pid, tid, MT_LIBC_STOP_SIGNAL);
        }
    }
}

void mt_stop_for_exit(void) {
    begin_exit();
    /* The program's filter may kill it for opening a file. The collector stops whichever threads still run. */
    if (mt_load(&mt_has_own_filter))
        return;
    long directory = mt_syscall(SYS_openat, AT_FDCWD, "/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0)
        return;
    signal_listed_threads(directory);
    mt_syscall(SYS_close, directory);
}

void mt_force_stop(void) {
    mt_store(&forced, true);
}

void mt_release_threads(void) {
    mt_store(&forced, false);
    if (mt_state.stop_round % 2 == 0)
        return;
    mt_add(&mt_state.stop_round, 1);
    mt_futex_wake(&mt_state.stop_round);
}

void mt_forget_stop(void) {
    exiting = finishing = 0;
    spare_is_taken = 0;
    mt_release_threads();
}
