#include "life_exit.h"

#include "libc_modules.h"
#include "life_request.h"
#include "life_root.h"
#include "record_writer.h"

void mt_exit_checked(int status) {
    if (!mt_is_tracked_process())
        mt_exit_now(mt_unchecked_status(status));
    if (mt_load(&mt_wiped.allocated) || mt_state.config.must_wait || mt_state.config.takes_inventory)
        mt_exit_now(mt_request_scan(MT_REQUEST_EXIT, status & 0xff));
    mt_state.process->status = status & 0xff;
    mt_store(&mt_state.process->state, MT_STATE_EXITED_EMPTY);
    mt_exit_now(status);
}

/* After this handler, exit would only flush the streams. We do that here and never return, because exit could hang on a
 * lock that a parked thread holds. */
static void after_exit_handlers(int status, void *unused) {
    (void)unused;
    if ((!mt_is_on() && !mt_may_be_gated()) || mt_is_new_child())
        return;
    /* A vfork child has just taken this handler off the list that it shares with its parent, so put it back. */
    if (!mt_is_tracked_process())
        mt_run_at_exit(after_exit_handlers);
    mt_flush_streams();
    mt_exit_checked(status);
}

static void after_quick_exit_handlers(void *unused, int status) {
    (void)unused;
    mt_exit_checked(status);
}

void mt_register_exit_handlers(void) {
    static bool registered;
    if (mt_load(&registered) || (!mt_is_tracking() && !mt_may_be_gated()) || mt_swap(&registered, true))
        return;
    int saved = errno;
    mt_run_at_exit(after_exit_handlers);
    mt_run_at_quick_exit(after_quick_exit_handlers);
    errno = saved;
}

void mt_redirect_go_exit(void) {
    enum { GO_BUILD_ID_NOTE = 4 };
    /* A goroutine's stack is too small for C. */
    static char stack[1 << 16] __attribute__((aligned(16)));
    const struct link_map *executable = mt_executable();
    size_t note_bytes;
    if (!mt_find_note(executable, "Go\0", GO_BUILD_ID_NOTE, SIZE_MAX, &note_bytes))
        return;
    struct mt_segments segments = mt_segments_of(executable);
    for (const ElfW(Phdr) *segment = segments.headers; segment < segments.headers + segments.count; segment++)
        if (segment->p_type == PT_LOAD && segment->p_flags == (PF_R | PF_X))
            mt_patch_go_exit((uint8_t *)(executable->l_addr + segment->p_vaddr), segment->p_filesz, mt_exit_checked,
                             stack + sizeof stack);
}
