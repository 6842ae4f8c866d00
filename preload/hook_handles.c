#include "hook_handles.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "hook_cases_frameworks.h"
#include "life_room.h"
#include "record_event.h"
#include "sys_sandbox.h"

enum { MAX_FUNCTION_BYTES = 24, MAX_DETAILS = 2 };

/* No descriptor above this has been recorded. It makes a loop that closes every number cheap. */
static unsigned highest;

/* A vfork child, or a task from a bare clone, borrows a thread's writer and has descriptors of its own. A seccomp
 * filter may forbid the question. */
static bool is_real_thread(void) {
    return mt_load(&mt_may_be_sandboxed) || mt_gettid() == mt_recorded_tid();
}

static bool is_asked(void) {
    return mt_state.config.checks & MT_CHECK_HANDLES;
}

/* A thread that never allocates has no writer. One takes system calls, which its filter need not allow, and over a
 * megabyte of address space, which a crowd of threads may not have to spare. */
static bool may_take_writer(void) {
    enum { FEW_THREADS = 64 };
    return is_asked() ? !mt_load(&mt_has_own_filter)
                      : mt_load(&mt_wiped.threads) < FEW_THREADS && mt_has_address_space_to_spare();
}

static bool may_record(void) {
    if (mt_is_short_of_stack())
        return false;
    mt_ensure_started();
    return mt_is_on() && !mt_bypass && (!mt_state.sampled || is_asked()) && (mt_own_writer || may_take_writer()) &&
           is_real_thread();
}

/* Nothing tells where a coroutine's stack ends, so only a run that asks for handles risks a walk on one. */
static bool may_walk(void) {
    /* This allows for a guard page at the start of the stack. */
    enum { ROOM_BYTES = 8 << 10 };
    if (!may_record())
        return false;
    struct mt_range stack = mt_own_writer ? mt_own_writer->unwinder.stack : mt_thread_stack();
    uintptr_t here = (uintptr_t)MT_THIS_FRAME;
    return mt_within(stack, here) ? here - stack.start >= ROOM_BYTES : is_asked();
}

static __attribute__((noinline)) void record(const struct mt_frame_link *hook, const char *function,
                                             enum mt_event event, uint64_t value, uint64_t first, uint64_t second) {
    uint64_t words[MAX_DETAILS + 1 + MAX_FUNCTION_BYTES / 8] = {first, second};
    uint64_t *end = mt_put_text(words + MAX_DETAILS, function, strnlen(function, MAX_FUNCTION_BYTES));
    struct mt_thread_writer *writer = mt_enter(MT_THIS_FRAME);
    if (!writer)
        return;
    mt_note_case(writer);
    mt_write_event(writer, hook, event, value, words, (size_t)(end - words));
    mt_leave(writer);
}

/* The inode tells the descriptor from a later one with its number, if the hooks miss both the close and the open. */
void mt_note_opened(const struct mt_frame_link *hook, const char *function, int descriptor) {
    if (descriptor <= STDERR_FILENO || !may_walk())
        return;
    for (unsigned seen = mt_load(&highest); seen < (unsigned)descriptor && !mt_cas(&highest, &seen, descriptor);)
        continue;
    struct stat status;
    bool is_known = !mt_load(&mt_may_be_sandboxed) && mt_syscall(SYS_fstat, descriptor, &status) == 0;
    record(hook, function, MT_EVENT_DESCRIPTOR, (uint64_t)descriptor, is_known ? status.st_ino : 0,
           is_known ? status.st_mode : 0);
}

int mt_descriptor_of(FILE *stream) {
    int saved = errno, descriptor = stream ? fileno_unlocked(stream) : -1;
    errno = saved;
    return descriptor;
}

/* This is not worth a writer to a thread that has none. */
void mt_note_closing(unsigned first, unsigned last) {
    if (last > STDERR_FILENO && first <= mt_load(&highest) && mt_own_writer && may_record())
        mt_send_event(NULL, MT_EVENT_CLOSE, first, &(uint64_t){last}, 1);
}

void mt_note_mapped(const struct mt_frame_link *hook, const void *start, size_t bytes) {
    if (may_walk())
        record(hook, "mmap", MT_EVENT_MAPPING, (uintptr_t)start, bytes, 0);
}

void mt_note_remapped(const void *old, size_t old_bytes, const void *start, size_t bytes) {
    if (may_record())
        mt_send_event(NULL, MT_EVENT_REMAP, (uintptr_t)old, (uint64_t[]){old_bytes, (uintptr_t)start, bytes}, 3);
}

void mt_note_unmapping(const void *start, size_t bytes) {
    if ((uintptr_t)start % mt_page_size() == 0 && mt_fits_record((uintptr_t)start | bytes))
        mt_note_remapped(start, bytes, NULL, 0);
}

/* The new thread may already have freed the place of its ID. The collector ignores an ID that libc does not list. */
void mt_note_thread(const struct mt_frame_link *hook, const char *function, void *disguised) {
    uintptr_t id = may_walk() ? mt_peek(&(struct mt_peeker){0}, (uintptr_t)mt_disguise(disguised), 0) : 0;
    if (id)
        record(hook, function, MT_EVENT_THREAD, id, 0, 0);
}
