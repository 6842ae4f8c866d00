#include "life_signal.h"

#include "sys_sandbox.h"
#include "wire_state.h"

/* A scan that takes less than SHORT_MS is always finished. A program that deals with a signal itself may be exiting
 * because of it, and tools such as timeout send theirs twice. So for that program, only a signal after ECHO_MS is taken
 * for a new one. */
enum { SHORT_MS = 50, ECHO_MS = 250 };

void mt_die_of(int number) {
    mt_remove_handler(number, SIG_DFL);
    mt_syscall(SYS_tgkill, mt_getpid(), mt_gettid(), number);
    mt_set_signal_mask(~mt_signal_bit(number));
    /* The first process of a PID namespace survives its own signals. */
    mt_exit_now(128 + number);
}

static void on_interrupt(int number, siginfo_t *information, void *interrupted) {
    (void)information, (void)interrupted;
    if (mt_is_tracked_process()) {
        mt_store(&mt_state.process->interrupted_by, (uint32_t)number);
        mt_ring_doorbell(mt_state.process);
    }
    mt_die_of(number);
}

static void heed(int number, uint64_t waited_ms, uint64_t program_mask) {
    static uint64_t decided;
    if (decided & mt_signal_bit(number))
        return;
    void (*handler)(int) = mt_disposition_of(number).handler;
    bool is_programs = handler != SIG_DFL || program_mask & mt_signal_bit(number);
    if (is_programs && waited_ms < ECHO_MS)
        return;
    decided |= mt_signal_bit(number);
    if (handler == SIG_IGN)
        return;
    /* This discards the signal if it is pending. */
    if (is_programs)
        mt_remove_handler(number, SIG_IGN);
    mt_install_handler(number, on_interrupt, 0, NULL);
    mt_set_signal_mask(mt_block_signals() & ~mt_signal_bit(number));
}

void mt_heed_interrupts(uint64_t waited_ms, uint64_t program_mask) {
    if (waited_ms < SHORT_MS || mt_load(&mt_may_be_sandboxed))
        return;
    heed(SIGINT, waited_ms, program_mask);
    /* A parent often sends SIGTERM to a child that it has finished with, which must not cost the child its scan. */
    if (mt_load(&mt_state.process->is_root))
        heed(SIGTERM, waited_ms, program_mask);
}
