/* The interposed functions that copy a process. */
#include <fcntl.h>
#include <pty.h>
#include <sched.h>
#include <stdarg.h>
#include <unistd.h>

#include "hook_handles.h"
#include "libc_next.h"
#include "life_exit.h"
#include "life_fork.h"
#include "record_writer.h"
#include "sys_wipe.h"

#define FORK_THROUGH(call)                                                                                             \
    ({                                                                                                                 \
        struct mt_fork record;                                                                                         \
        mt_before_fork(&record);                                                                                       \
        int result = call;                                                                                             \
        mt_after_fork(&record, result);                                                                                \
        result;                                                                                                        \
    })

MT_EXPORT pid_t fork(void) {
    return FORK_THROUGH(MT_NEXT(fork)());
}

/* Headers before glibc 2.34 lack it. */
pid_t _Fork(void);

/* _Fork runs no handlers, so not the one that wipes the child's memory where the kernel does not. */
static pid_t fork_and_wipe(void) {
    pid_t child = MT_NEXT(_Fork)();
    if (child == 0)
        mt_wipe_by_hand();
    return child;
}

MT_EXPORT pid_t _Fork(void) {
    return FORK_THROUGH(fork_and_wipe());
}

MT_EXPORT int forkpty(int *master, char *name, const struct termios *settings, const struct winsize *size) {
    int child = FORK_THROUGH(MT_NEXT(forkpty)(master, name, settings, size));
    if (child > 0)
        mt_note_opened(MT_THIS_FRAME, "forkpty", *master);
    return child;
}

MT_EXPORT int clone(int (*body)(void *), void *stack, int flags, void *argument, ...) {
    va_list more;
    va_start(more, argument);
    void *parent_tid = va_arg(more, void *), *tls = va_arg(more, void *), *child_tid = va_arg(more, void *);
    va_end(more);
    if (flags & (CLONE_VM | CLONE_SETTLS))
        return MT_NEXT(clone)(body, stack, flags, argument, parent_tid, tls, child_tid);
    struct mt_clone child = {.body = body, .argument = argument};
    mt_before_fork(&child.fork);
    int result = MT_NEXT(clone)(mt_run_clone, stack, flags, &child, parent_tid, tls, child_tid);
    mt_after_fork(&child.fork, result);
    return result;
}

/* libc's daemon would fork and exit without going through the hooks, so this is a full replacement. */
MT_EXPORT int daemon(int keep_directory, int keep_descriptors) {
    pid_t child = fork();
    if (child > 0)
        mt_exit_checked(0);
    if (child < 0 || setsid() < 0)
        return -1;
    if (!keep_directory)
        mt_syscall(SYS_chdir, "/");
    int null = keep_descriptors ? -1 : open("/dev/null", O_RDWR);
    for (int standard = 0; null >= 0 && standard <= 2; standard++)
        dup2(null, standard);
    if (null > 2)
        close(null);
    return keep_descriptors || null >= 0 ? 0 : -1;
}
