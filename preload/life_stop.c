#include "life_stop.h"

#include <dirent.h>
#include <fcntl.h>

#include "libc.h"
#include "record_writer.h"
#include "unwind_context.h"

_Static_assert((int)MT_LIBC_STOP_SIGNAL == (int)MT_STOP_SIGNAL, "the collector sends the signal that is handled here");

static bool forced, exiting;
static mt_handler *libc_handler;

static void park(const ucontext_t *interrupted, uint32_t round) {
    struct mt_process *process = mt_state.process;
    struct mt_context context;
    mt_describe_interrupted(&context, interrupted);
    context.next = mt_load(&process->parked);
    while (!mt_cas(&process->parked, &context.next, (uintptr_t)&context))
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

void mt_prepare_stop(void) {
    mt_install_handler(MT_LIBC_STOP_SIGNAL, on_signal, &libc_handler);
    mt_store(&forced, false);
    mt_store(&mt_state.stop_round, mt_state.stop_round | 1);
}

static void signal_listed_threads(long directory) {
    static char entries[4096] __attribute__((aligned(8)));
    int self = mt_gettid();
    for (;;) {
        long bytes = mt_syscall(SYS_getdents64, directory, entries, sizeof entries);
        if (bytes <= 0)
            return;
        for (long at = 0; at < bytes; at += ((struct dirent64 *)(entries + at))->d_reclen) {
            int tid = (int)mt_parse_decimal(((struct dirent64 *)(entries + at))->d_name);
            if (tid && tid != self)
                mt_syscall(SYS_tgkill, mt_state.pid, tid, MT_LIBC_STOP_SIGNAL);
        }
    }
}

void mt_stop_for_exit(void) {
    mt_store(&exiting, true);
    mt_prepare_stop();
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
    exiting = false;
    if (mt_state.stop_round % 2 == 0)
        return;
    mt_add(&mt_state.stop_round, 1);
    mt_futex_wake(&mt_state.stop_round);
}
