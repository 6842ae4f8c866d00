#include "life_room.h"

#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "libc_environment.h"
#include "libc_next.h"
#include "life_share.h"
#include "sys_sandbox.h"
#include "wire_state.h"

enum {
    /* What the handler needs besides the kernel's frame, when it borrows a stack for its work. */
    HANDLER_BYTES = 512,
    /* What it needs when it does not, and what a sleeping thread may use if it wakes before the signal arrives. */
    AMPLE_BYTES = 32 << 10,
};

/* An alternate signal stack is often a heap block that only the kernel points to. This copy of the pointer also keeps
 * it reachable for as long as the thread lives. */
static MT_TLS struct signal_stack {
    uintptr_t start;
    size_t bytes;
} signal_stack;

void mt_note_signal_stack(const stack_t *installed) {
    bool exists = !(installed->ss_flags & SS_DISABLE);
    signal_stack = (struct signal_stack){exists ? (uintptr_t)installed->ss_sp : 0, exists ? installed->ss_size : 0};
    /* If a handler on this stack aborts, there may be no room for a second signal's frame. A run that needs SIGABRT
     * leaves that to mt_spare_signal_stack. */
    if (exists && installed->ss_size < AMPLE_BYTES && !mt_injects_failures())
        mt_unshare_default(SIGABRT);
}

/* Returns the stack that a signal takes. Kernels that do not tell also do not use the processor's largest frames. */
static size_t signal_bytes(void) {
    enum { MIN_SIGNAL_STACK = 51, USUAL_FRAME_BYTES = 3584 };
    size_t frame = mt_auxiliary_value(MIN_SIGNAL_STACK);
    return (frame ? frame : USUAL_FRAME_BYTES) + MT_RED_ZONE + HANDLER_BYTES;
}

void mt_spare_signal_stack(void) {
    if ((uintptr_t)MT_THIS_FRAME - signal_stack.start < 3 * signal_bytes())
        mt_unshare_default(SIGABRT);
}

/* Returns 0 if it is unknown. libc gives the kernel each thread's list of robust mutexes, which lies at a fixed
 * distance from the thread pointer. */
static uintptr_t thread_pointer_of(int tid) {
    uintptr_t own = 0, theirs = 0;
    size_t bytes;
    mt_syscall(SYS_get_robust_list, 0, &own, &bytes);
    mt_syscall(SYS_get_robust_list, tid, &theirs, &bytes);
    uintptr_t distance = own - mt_thread_pointer();
    return distance < mt_page_size() && mt_readable(theirs) ? theirs - distance : 0;
}

static uintptr_t parse_hexadecimal(const char *text) {
    uintptr_t number = 0;
    for (; *text > ' '; text++)
        number = number * 16 + (uintptr_t)(*text <= '9' ? *text - '0' : *text - 'a' + 10);
    return number;
}

/* Returns the stack pointer of a thread that is blocked, or else 0. For such a thread, the kernel's line ends in the
 * stack pointer and the program counter. */
static uintptr_t sleeping_stack_pointer(int tid) {
    static const char folder[] = "/proc/self/task/";
    char text[256] = {0}, *path = text + 32;
    memcpy(path, "/syscall", sizeof "/syscall");
    for (; tid; tid /= 10)
        *--path = (char)('0' + tid % 10);
    path = memcpy(path - strlen(folder), folder, strlen(folder));
    long file = mt_syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    long bytes = mt_syscall(SYS_pread64, file, text, sizeof text - 1, 0);
    mt_syscall(SYS_close, file);
    const char *counter = bytes > 0 ? memrchr(text, 'x', (size_t)bytes) : NULL;
    const char *pointer = counter ? memrchr(text, 'x', (size_t)(counter - text)) : NULL;
    return pointer ? parse_hexadecimal(pointer + 1) : 0;
}

static struct mt_range main_stack(void) {
    const rlim_t max = 1UL << 32;
    struct rlimit limit = {max, max};
    mt_syscall(SYS_prlimit64, 0, RLIMIT_STACK, 0, &limit);
    /* The limit includes the arguments and the environment, above which lies the program's path. */
    uintptr_t top = mt_round_up(mt_auxiliary_value(AT_EXECFN), mt_page_size());
    top = top > mt_layout.stack_end ? top : mt_layout.stack_end;
    return (struct mt_range){top - (limit.rlim_cur < max ? limit.rlim_cur : max), mt_layout.stack_end};
}

/* Since Linux 6.13 a guard may be a mark in the page tables, and not a mapping of its own. */
static bool open_guard(uintptr_t start, size_t bytes) {
    enum { GUARD_REMOVE = 103 };
    if (bytes == 0 || mt_syscall(SYS_mprotect, start, bytes, PROT_READ | PROT_WRITE) != 0)
        return false;
    return mt_readable(start + bytes - 1) || mt_syscall(SYS_madvise, start, bytes, GUARD_REMOVE) == 0;
}

static bool has_usable_signal_stack(uintptr_t thread_pointer) {
    const struct signal_stack *theirs = (const void *)((uintptr_t)&signal_stack - mt_thread_pointer() + thread_pointer);
    return theirs->bytes >= signal_bytes() && mt_readable(theirs->start + theirs->bytes - 1);
}

bool mt_make_room(int tid, bool on_signal_stack) {
    uintptr_t thread_pointer = mt_load(&mt_may_be_sandboxed) ? 0 : thread_pointer_of(tid);
    if (!thread_pointer)
        return true;
    size_t guard_bytes = 0;
    bool is_main = thread_pointer == mt_layout.main_thread_pointer;
    struct mt_range stack = is_main ? main_stack() : mt_stack_of(thread_pointer, &guard_bytes);
    if (!stack.end)
        return true;
    uintptr_t pointer = sleeping_stack_pointer(tid);
    if (pointer && !mt_within(stack, pointer))
        return on_signal_stack;
    if (pointer && pointer - stack.start >= guard_bytes + AMPLE_BYTES)
        return true;
    bool is_open = open_guard(stack.start, guard_bytes);
    if (pointer)
        return pointer - stack.start >= signal_bytes() + (is_open ? 0 : guard_bytes);
    /* A running thread may be anywhere. One that has a signal stack may have it because it runs on tiny stacks. */
    return (is_open || is_main) && (on_signal_stack || !has_usable_signal_stack(thread_pointer));
}

bool mt_has_ample_stack(void) {
    if (mt_thread_pointer() == mt_layout.main_thread_pointer)
        return false;
    size_t guard_bytes;
    struct mt_range stack = mt_stack_of(mt_thread_pointer(), &guard_bytes);
    uintptr_t here = (uintptr_t)MT_THIS_FRAME;
    return mt_within(stack, here) && here - stack.start >= guard_bytes + AMPLE_BYTES;
}

bool mt_is_short_of_stack(void) {
    enum { WALK_BYTES = 3 << 10 };
    return (uintptr_t)MT_THIS_FRAME - signal_stack.start < WALK_BYTES;
}

enum { CLEARED_BYTES = 1024 };

__attribute__((noinline)) static void clear_frame(void) {
    volatile uintptr_t words[CLEARED_BYTES / sizeof(uintptr_t)];
    for (size_t i = 0; i < mt_count(words); i++)
        words[i] = 0;
}

void mt_clear_dead_frames(void) {
    enum { CALL_BYTES = 128 };
    uintptr_t here = (uintptr_t)MT_THIS_FRAME, lowest = here - CLEARED_BYTES - CALL_BYTES;
    bool is_on_own_stack = mt_thread_pointer() != mt_layout.main_thread_pointer && mt_within(mt_thread_stack(), here);
    bool ends_signal_stack = lowest < signal_stack.start && signal_stack.start <= here;
    if (!is_on_own_stack && !ends_signal_stack && mt_readable(lowest))
        clear_frame();
}
