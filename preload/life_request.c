#include "life_request.h"

#include <fcntl.h>
#include <string.h>

#include "libc_modules.h"
#include "life_root.h"
#include "life_stop.h"
#include "record_sampled.h"
#include "record_writer.h"
#include "unwind_context.h"
#include "wire_region.h"

/* The ID of the thread that is making a request, or 0. Other threads sleep on it with signals unblocked, so that the
 * stop signal can reach them. */
static uint32_t requester;

void mt_forget_request(void) {
    requester = 0;
    mt_release_threads();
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

static uint64_t run_command(const struct mt_process *process) {
    switch (process->command) {
    case MT_COMMAND_PREPARE_STOP:
        mt_prepare_stop();
        return 0;
    case MT_COMMAND_FORCE_STOP:
        mt_force_stop();
        return 0;
    case MT_COMMAND_READ:
        return copy_to_window(process->argument, process->length);
    case MT_COMMAND_READ_MAPS:
        return copy_file_to_window("/proc/thread-self/maps", process->argument);
    case MT_COMMAND_READ_FILE:
        return copy_file_to_window((const char *)mt_window(mt_state.slot), process->argument);
    case MT_COMMAND_CALL:
        return ((uint64_t(*)(void))process->argument)();
    case MT_COMMAND_CLOSE_DESCRIPTORS:
        mt_close_from(0);
        return 0;
    default:
        return 0;
    }
}

/* Like mt_await, but it also turns tracking off and returns false once the deadline has passed. */
static bool keep_waiting(struct mt_wait *wait, uint32_t *word, uint32_t expected) {
    if (!wait->deadline_ns || mt_now_ns() < wait->deadline_ns)
        return mt_await(wait, word, expected);
    mt_turn_off();
    mt_raise_flag(MT_FLAG_SCAN_TIMED_OUT);
    mt_ring_doorbell(mt_state.process);
    return false;
}

/* Gives the turn to the collector, and runs its commands until it answers. Returns the answer, or `fallback`. */
static int serve_commands(int fallback, uint64_t deadline) {
    struct mt_process *process = mt_state.process;
    for (;;) {
        mt_store(&process->turn, MT_TURN_COLLECTOR);
        mt_ring_doorbell(process);
        struct mt_wait wait = {.deadline_ns = deadline};
        while (mt_load(&process->turn) != MT_TURN_PROGRAM)
            /* A collector may exit right after its answer, so look for one even if the wait has failed. */
            if (!keep_waiting(&wait, &process->turn, MT_TURN_COLLECTOR) && mt_load(&process->turn) != MT_TURN_PROGRAM)
                return fallback;
        if (process->command == MT_COMMAND_FINISH)
            return (int)process->argument;
        process->result = run_command(process);
    }
}

/* The scan would take a block whose free is pending for a live one. So here, for once, a sampled process waits for room
 * in its ring. */
static void flush_pending_frees(uint64_t deadline) {
    struct mt_thread_writer *writer = mt_state.sampled ? mt_enter(MT_THIS_FRAME) : NULL;
    if (!writer)
        return;
    struct mt_wait wait = {.deadline_ns = deadline};
    for (bool waiting = true; waiting && !mt_flush_pending_frees(&writer->ring);) {
        mt_swap(&writer->ring.control->waiting, 1);
        mt_ring_doorbell(mt_state.process);
        waiting = keep_waiting(&wait, &writer->ring.control->waiting, 1);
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

static uint64_t deadline_from_now(void) {
    return mt_state.sampled ? mt_now_ns() + mt_state.config.exit_timeout_ms * 1000000ULL : 0;
}

static int send_request(enum mt_request request, int fallback, uint64_t deadline) {
    mt_state.process->request = request;
    return mt_is_on() ? serve_commands(fallback, deadline) : fallback;
}

static int send_scan_request(enum mt_request request, int fallback) {
    struct mt_process *process = mt_state.process;
    if (request == MT_REQUEST_EXIT) {
        process->status = fallback;
        mt_store(&process->state, MT_STATE_EXITING);
    }
    const char *single_threaded = mt_single_threaded_flag();
    process->parked = 0;
    if (!single_threaded || !*single_threaded)
        mt_raise_flag(MT_FLAG_THREADED);
    if (request == MT_REQUEST_EXIT && (single_threaded ? !*single_threaded : mt_load(&mt_sequence.shared)))
        mt_stop_for_exit();
    uint64_t deadline = deadline_from_now();
    flush_pending_frees(deadline);
    process->turned_off_hook = (uintptr_t)mt_find_initial(mt_executable(), "__lsan_is_turned_off").address;
    process->suppressions_hook = (uintptr_t)mt_find_initial(mt_executable(), "__lsan_default_suppressions").address;
    mt_describe_caller(&process->requester);
    enum { NO_ANSWER = -1 };
    int answer = send_request(request, NO_ANSWER, deadline);
    if (answer != NO_ANSWER)
        return answer;
    return request == MT_REQUEST_EXIT ? mt_unchecked_status(fallback) : fallback;
}

int mt_request_scan(enum mt_request request, int fallback) {
    uint64_t mask;
    if (!begin_request(&mask))
        return fallback;
    int answer = send_scan_request(request, fallback);
    if (request != MT_REQUEST_EXIT)
        end_request(mask);
    return answer;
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
        request == MT_REQUEST_STATS ? send_request(request, 0, deadline_from_now()) : send_scan_request(request, 0);
    *stats = mt_state.process->stats;
    end_request(mask);
    return answered;
}
