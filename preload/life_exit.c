#include "life_exit.h"

#include "libc_modules.h"
#include "libc_streams.h"
#include "life_request.h"
#include "life_root.h"
#include "life_stop.h"
#include "record_writer.h"

/* Before glibc 2.41, threads that exit at once share the list of exit handlers, and one that finds it empty ends the
 * process. So our handlers are on it several times, and each puts itself back. A queue keeps the threads that call exit
 * from taking all the copies at one moment. */
enum { HANDLER_COPIES = 6, UNQUEUED_EXITS = 2, QUEUE_STEP_MS = 100 };

void mt_queue_for_exit(void) {
    static uint32_t arrivals;
    /* An exit handler may call exit again. */
    static MT_TLS bool has_arrived;
    if (has_arrived || !mt_is_tracked_process() || !mt_has_had_threads())
        return;
    has_arrived = true;
    /* The wait has an end, because an exit handler may be joining this thread. */
    mt_waits_to_exit = true;
    for (uint32_t place = mt_add(&arrivals, 1); place > UNQUEUED_EXITS; place--)
        mt_futex_wait(&(uint32_t){0}, 0, QUEUE_STEP_MS);
    mt_waits_to_exit = false;
}

void (*mt_before_last_scan)(void);

void mt_exit_checked(int status) {
    if (!mt_is_tracked_process())
        mt_exit_now(mt_unchecked_status(status));
    if (mt_before_last_scan)
        mt_before_last_scan();
    mt_waits_to_exit = true;
    if (mt_load(&mt_wiped.allocated) || mt_state.config.must_wait || mt_state.config.takes_inventory)
        mt_exit_now(mt_request_scan(MT_REQUEST_EXIT, status & 0xff));
    mt_state.process->status = status & 0xff;
    mt_store(&mt_state.process->state, MT_STATE_EXITED_EMPTY);
    mt_exit_now(status);
}

/* The loader calls this after the program's exit handlers and destructors, and before those of its libraries. */
__attribute__((destructor)) static void after_program_destructors(void) {
    if (mt_is_tracked_process())
        mt_hold_crashes();
}

/* The streams keep their buffers for the scan. A second thread that exits waits here for good. */
static void flush_for_scan(void) {
    mt_waits_to_exit = true;
    mt_lock_stream_list();
    mt_waits_to_exit = false;
    mt_flush_and_hold_streams();
}

/* After this handler, exit would only flush the streams. We do that here and never return, because exit could hang on a
 * lock that a parked thread holds. */
static void after_exit_handlers(int status, void *unused) {
    (void)unused;
    if ((!mt_is_on() && !mt_may_be_gated()) || mt_is_new_child())
        return;
    /* This is for the next thread that exits, or for the parent of a vfork child, which shares the list too. */
    mt_run_at_exit(after_exit_handlers);
    if (mt_is_tracked_process())
        flush_for_scan();
    else
        mt_flush_streams();
    mt_exit_checked(status);
}

static void after_quick_exit_handlers(void *unused, int status) {
    (void)unused;
    mt_run_at_quick_exit(after_quick_exit_handlers);
    mt_exit_checked(status);
}

void mt_register_exit_handlers(void) {
    static bool registered;
    if (mt_load(&registered) || (!mt_is_tracking() && !mt_may_be_gated()) || mt_swap(&registered, true))
        return;
    int saved = errno;
    for (int i = 0; i < HANDLER_COPIES; i++) {
        mt_run_at_exit(after_exit_handlers);
        mt_run_at_quick_exit(after_quick_exit_handlers);
    }
    errno = saved;
}

/* A build may leave out its ID, or hide the symbol that cgo exports, so either will do. */
static bool is_go_program(const struct link_map *executable) {
    enum { GO_BUILD_ID_NOTE = 4 };
    size_t note_bytes;
    return mt_symbol_in(executable, "_cgo_topofstack") ||
           mt_find_note(executable, "Go\0", GO_BUILD_ID_NOTE, SIZE_MAX, &note_bytes);
}

void mt_redirect_go_exit(void) {
    /* A goroutine's stack is too small for C. */
    static MT_LARGE char stack[1 << 16] __attribute__((aligned(16)));
    const struct link_map *executable = mt_executable();
    if (!is_go_program(executable))
        return;
    struct mt_segments segments = mt_segments_of(executable);
    for (const ElfW(Phdr) *segment = segments.headers; segment < segments.headers + segments.count; segment++)
        if (segment->p_type == PT_LOAD && segment->p_flags == (PF_R | PF_X))
            mt_patch_go_exit((uint8_t *)(executable->l_addr + segment->p_vaddr), segment->p_filesz, mt_exit_checked,
                             stack + sizeof stack);
}
