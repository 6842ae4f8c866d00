#include "life_request.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "libc_modules.h"
#include "life_room.h"
#include "life_root.h"
#include "life_signal.h"
#include "life_stop.h"
#include "record_sampled.h"
#include "record_writer.h"
#include "sys_masks.h"
#include "sys_signal_stack.h"
#include "unwind_context.h"
#include "wire_region.h"
#include "wire_trap.h"

enum { NS_PER_MS = 1000000 };

/* The ID of the thread that is making a request, or 0. Other threads sleep on it with signals unblocked, so that the
 * stop signal can reach them. */
static uint32_t requester;
/* The signal mask that the requester had. */
static uint64_t program_mask;

/* The fatal signal from whose handler this thread asks for a scan, or all zeros. */
static MT_TLS struct death {
    int number;
    const ucontext_t *interrupted;
} death;

/* The clock of one request. It stands still while job control has stopped this process or `collect run`. */
struct stopwatch {
    uint64_t read_ns, waited_ns;
    bool is_exit;
};

void mt_forget_request(void) {
    requester = 0;
    mt_forget_stop();
}

static uint64_t copy_to_window(uintptr_t start, uint64_t length) {
    uint64_t copied = 0;
    length = length < MT_WINDOW_BYTES ? length : MT_WINDOW_BYTES;
    while (copied < length && mt_readable(start + copied)) {
        uint64_t part = mt_page_size() - (start + copied) % mt_page_size();
        part = part < length - copied ? part : length - copied;
        memcpy(mt_window(mt_state.slot) + copied, (const void *)(start + copied), part);
        copied += part;
    }
    return copied;
}

static uint64_t copy_file_to_window(const char *path, uint64_t offset) {
    long file = mt_syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC), got = 1;
    uint64_t copied = 0;
    while (file >= 0 && got > 0 && copied < MT_WINDOW_BYTES) {
        got =
            mt_syscall(SYS_pread64, file, mt_window(mt_state.slot) + copied, MT_WINDOW_BYTES - copied, offset + copied);
        copied += got > 0 ? (uint64_t)got : 0;
    }
    mt_syscall(SYS_close, file);
    return copied;
}

/* The link's path is in the window. It is read first, because the status overwrites it. */
static uint64_t describe_in_window(uint64_t descriptor) {
    char *window = mt_window(mt_state.slot);
    long length = mt_readlink(window, window + sizeof(struct stat), PATH_MAX);
    return mt_syscall(SYS_fstat, descriptor, window) < 0 ? 0 : sizeof(struct stat) + (length > 0 ? length : 0);
}

static uint64_t run_command(const struct mt_process *process) {
    switch (process->command) {
    case MT_COMMAND_PREPARE_STOP:
        mt_prepare_stop();
        return 0;
    case MT_COMMAND_FORCE_STOP:
        mt_force_stop();
        return 0;
    case MT_COMMAND_MAKE_ROOM:
        return mt_prepare_thread((int)process->argument);
    case MT_COMMAND_READ:
        return copy_to_window(process->argument, process->length);
    case MT_COMMAND_READ_MAPS:
        return copy_file_to_window("/proc/thread-self/maps", process->argument);
    case MT_COMMAND_READ_FILE:
        return copy_file_to_window((const char *)mt_window(mt_state.slot), process->argument);
    case MT_COMMAND_DESCRIBE:
        return describe_in_window(process->argument);
    case MT_COMMAND_CALL:
        return ((uint64_t(*)(void))process->argument)();
    case MT_COMMAND_CLOSE_DESCRIPTORS:
        mt_close_from(0);
        return 0;
    default:
        return 0;
    }
}

/* No sleep is longer than a tenth of a second, so a much longer gap means that the process was stopped. */
static uint64_t read_stopwatch(struct stopwatch *watch) {
    const uint64_t max_gap_ns = 500 * NS_PER_MS, now = mt_now_ns(), gap = watch->read_ns ? now - watch->read_ns : 0;
    watch->read_ns = now;
    if (!mt_load(&mt_state.heartbeat->suspended))
        watch->waited_ns += gap < max_gap_ns ? gap : max_gap_ns;
    return watch->waited_ns;
}

/* Like mt_await, but a sampled process also turns tracking off and returns false once its time is up. */
static bool keep_waiting(struct stopwatch *watch, struct mt_wait *wait, uint32_t *word, uint32_t expected) {
    uint64_t waited_ns = read_stopwatch(watch), limit_ns = (uint64_t)mt_state.config.exit_timeout_ms * NS_PER_MS;
    if (watch->is_exit)
        mt_heed_interrupts(waited_ns / NS_PER_MS, program_mask);
    wait->deadline_ns = mt_state.sampled ? watch->read_ns + limit_ns - waited_ns : 0;
    if (!mt_state.sampled || waited_ns < limit_ns)
        return mt_await(wait, word, expected);
    mt_turn_off();
    mt_raise_flag(MT_FLAG_SCAN_TIMED_OUT);
    mt_ring_doorbell(mt_state.process);
    return false;
}

/* Gives the turn to the collector, and runs its commands until it answers. Returns the answer, or `fallback`. */
static int serve_commands(int fallback, struct stopwatch *watch) {
    struct mt_process *process = mt_state.process;
    for (;;) {
        mt_store(&process->turn, MT_TURN_COLLECTOR);
        mt_ring_doorbell(process);
        struct mt_wait wait = {0};
        while (mt_load(&process->turn) != MT_TURN_PROGRAM)
            /* A collector may exit right after its answer, so look for one even if the wait has failed. */
            if (!keep_waiting(watch, &wait, &process->turn, MT_TURN_COLLECTOR) &&
                mt_load(&process->turn) != MT_TURN_PROGRAM)
                return fallback;
        if (process->command == MT_COMMAND_FINISH)
            return (int)process->argument;
        process->result = run_command(process);
    }
}

/* The scan would take a block whose free is pending for a live one. So here, for once, a sampled process waits for room
 * in its ring. */
static void flush_pending_frees(struct stopwatch *watch) {
    struct mt_thread_writer *writer = mt_state.sampled ? mt_enter(MT_THIS_FRAME) : NULL;
    if (!writer)
        return;
    struct mt_wait wait = {0};
    for (bool waiting = true; waiting && !mt_flush_pending_frees(&writer->ring);) {
        mt_swap(&writer->ring.control->waiting, 1);
        mt_ring_doorbell(mt_state.process);
        waiting = keep_waiting(watch, &wait, &writer->ring.control->waiting, 1);
    }
    mt_leave(writer);
}

/* Waits until this thread is the requester, and returns with signals blocked. It fails if the thread already is, which
 * happens inside a function that the collector has had it call. */
static bool begin_request(uint64_t *mask) {
    uint32_t self = (uint32_t)mt_gettid(), other = 0;
    *mask = mt_block_signals();
    while (!mt_cas(&requester, &other, self)) {
        mt_set_signal_mask(*mask);
        if (other == self)
            return false;
        mt_futex_wait(&requester, other, MT_TIMEOUT_MS);
        mt_block_signals();
        other = 0;
    }
    program_mask = *mask;
    return true;
}

static void end_request(uint64_t mask) {
    mt_store(&mt_state.process->turn, MT_TURN_NOBODY);
    mt_release_threads();
    mt_allow_scans();
    mt_set_signal_mask(mask);
}

bool mt_hold_off_scans(void) {
    uint64_t mask;
    if (!mt_is_tracked_process() || !begin_request(&mask))
        return false;
    mt_set_signal_mask(mask);
    return true;
}

void mt_allow_scans(void) {
    mt_store(&requester, 0);
    mt_futex_wake(&requester);
}

static int send_request(enum mt_request request, int fallback, struct stopwatch *watch) {
    mt_state.process->request = request;
    return mt_is_on() ? serve_commands(fallback, watch) : fallback;
}

static void describe_requester(struct mt_context *context) {
    if (death.number)
        mt_describe_raiser(context, death.interrupted);
    else
        mt_describe_caller(context);
    if (!mt_injects_failures())
        return;
    mt_leave_out_raise(context);
    mt_state.process->later_frames = mt_find_later_frames(context);
}

static void claim_range(uintptr_t start, uintptr_t end) {
    mt_send_words(MT_RECORD_CLAIM, start, end, MT_OWNER_MEMTRACK);
}

static int send_scan_request(enum mt_request request, int fallback) {
    struct mt_process *process = mt_state.process;
    /* The dead frames of the program's handlers on those stacks would hide leaks. */
    if (mt_injects_failures())
        mt_list_signal_stacks(claim_range);
    process->parked = 0;
    if (request == MT_REQUEST_EXIT) {
        if (mt_has_had_threads())
            mt_stop_for_exit();
        process->status = fallback;
        process->dying_of = (uint32_t)death.number;
        mt_store(&process->state, MT_STATE_EXITING);
    }
    if (!mt_is_single_threaded())
        mt_raise_flag(MT_FLAG_THREADED);
    struct stopwatch watch = {.is_exit = request == MT_REQUEST_EXIT};
    flush_pending_frees(&watch);
    process->turned_off_hook = (uintptr_t)mt_find_initial(mt_executable(), "__lsan_is_turned_off").address;
    process->suppressions_hook = (uintptr_t)mt_find_initial(mt_executable(), "__lsan_default_suppressions").address;
    describe_requester(&process->requester);
    enum { NO_ANSWER = -1 };
    int answer = send_request(request, NO_ANSWER, &watch);
    if (answer != NO_ANSWER)
        return answer;
    return request == MT_REQUEST_EXIT ? mt_unchecked_status(fallback) : fallback;
}

static void send_exit_request(void *status) {
    *(int *)status = send_scan_request(MT_REQUEST_EXIT, *(int *)status);
}

int mt_request_scan(enum mt_request request, int fallback) {
    /* A thread may exit with little stack left, as a signal handler does. */
    static MT_LARGE char exit_stack[64 << 10] __attribute__((aligned(16)));
    uint64_t mask;
    if (request == MT_REQUEST_EXIT || request == MT_REQUEST_FINAL_CHECK)
        mt_trap_ending();
    if (!begin_request(&mask))
        return fallback;
    if (request == MT_REQUEST_EXIT) {
        mt_clear_dead_frames();
        mt_call_on_stack(&fallback, send_exit_request, exit_stack + sizeof exit_stack);
        return fallback;
    }
    int answer = send_scan_request(request, fallback);
    end_request(mask);
    return answer;
}

void mt_request_death_scan(int number, const ucontext_t *interrupted) {
    /* Another thread's scan may have to park this one first, and a rerun has a breakpoint on the way. */
    mt_set_signal_mask(mt_block_signals() & ~mt_signal_bit(MT_LIBC_STOP_SIGNAL) & ~mt_signal_bit(SIGTRAP));
    death = (struct death){number, interrupted};
    mt_request_scan(MT_REQUEST_EXIT, 0);
    death = (struct death){0};
    mt_block_signals();
}

void mt_request_exec_scan(void) {
    uint64_t mask = mt_block_signals();
    send_scan_request(MT_REQUEST_EXEC, 0);
    mt_store(&mt_state.process->turn, MT_TURN_NOBODY);
    mt_release_threads();
    mt_set_signal_mask(mask);
}

bool mt_request_check(enum mt_request request) {
    return mt_is_tracking() && mt_is_tracked_process() && mt_request_scan(request, 0) != 0;
}

bool mt_request_stats(enum mt_request request, struct mt_stats *stats) {
    uint64_t mask;
    if (!mt_is_tracking() || !mt_is_tracked_process() || !begin_request(&mask))
        return false;
    mt_state.process->argument = mt_thread.number;
    bool answered =
        request == MT_REQUEST_STATS ? send_request(request, 0, &(struct stopwatch){0}) : send_scan_request(request, 0);
    *stats = mt_state.process->stats;
    end_request(mask);
    return answered;
}

int mt_request_client(const struct mt_client_query *query, struct mt_leak_counts *counts) {
    uint64_t mask;
    if (!mt_is_tracking() || !mt_is_tracked_process() || !begin_request(&mask))
        return -1;
    mt_state.process->client = *query;
    mt_state.process->argument = mt_thread.number;
    bool scans = query->code == MT_CLIENT_DO_LEAK_CHECK;
    int answer =
        scans ? send_scan_request(MT_REQUEST_CLIENT, -1) : send_request(MT_REQUEST_CLIENT, -1, &(struct stopwatch){0});
    if (scans && answer >= 0)
        *counts = mt_state.process->client.counts;
    end_request(mask);
    return answer;
}

bool mt_ask(enum mt_request request, uint64_t argument, uint64_t length) {
    uint64_t mask;
    if (!mt_is_tracked_process() || !begin_request(&mask))
        return false;
    mt_state.process->argument = argument;
    mt_state.process->length = length;
    bool answer = send_request(request, 0, &(struct stopwatch){0});
    end_request(mask);
    return answer;
}
