/* The interposed functions that open or close descriptors.
 *
 * All their arguments are integers or pointers, which travel in the same registers whether or not a function is
 * variadic. So a hook passes on four registers as it found them, and needs no prototype. It jumps to one of a few
 * shapes, whose frame takes the place of its own. No shape holds a writer during the real call, so a thread may block
 * or be cancelled there. */
#include "shim_descriptors.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "hook_handles.h"
#include "libc_next.h"

/* Older headers lack these numbers, which are the same on every processor. */
enum { IO_URING_SETUP = 425, PIDFD_OPEN = 434, CLOSE_RANGE = 436, OPENAT2 = 437, PIDFD_GETFD = 438 };

typedef long any_function(long, ...);

/* Before glibc 2.34, a program that probes for a function may find the hook, and lack the library that has it. */
static long missing(long unused, ...) {
    (void)unused;
    errno = ENOSYS;
    return -1;
}

static any_function *find_real(void **cache, const char *name) {
    return mt_next_function(cache, name) ? *cache : missing;
}

/* The first call looks up the real function apart, so that no later one has to save its arguments. A copy of one on the
 * stack could hide a leak. */
#define PARAMETERS long a, long b, long c, long d, void **cache, __attribute__((unused)) const char *name
#define SHAPE(shape)                                                                                                   \
    MT_INLINE long run_##shape(PARAMETERS);                                                                            \
    static long shape(PARAMETERS);                                                                                     \
    static MT_COLD long prepare_##shape(PARAMETERS) {                                                                  \
        mt_store(cache, (void *)find_real(cache, name));                                                               \
        return shape(a, b, c, d, cache, name);                                                                         \
    }                                                                                                                  \
    static __attribute__((noipa)) long shape(PARAMETERS) {                                                             \
        return mt_load(cache) ? run_##shape(a, b, c, d, cache, name) : prepare_##shape(a, b, c, d, cache, name);       \
    }                                                                                                                  \
    MT_INLINE long run_##shape(PARAMETERS)
#define CALL_REAL() ((any_function *)*cache)(a, b, c, d)
#define NOTE(descriptor) mt_note_opened(MT_THIS_FRAME, name, descriptor)

#define HOOK(shape, name)                                                                                              \
    MT_EXPORT long hook_##name(long, long, long, long) __asm__(#name);                                                 \
    long hook_##name(long a, long b, long c, long d) {                                                                 \
        static void *cache;                                                                                            \
        return shape(a, b, c, d, &cache, #name);                                                                       \
    }
#define HOOK_AND_64(shape, name) HOOK(shape, name) HOOK(shape, name##64)

SHAPE(returns_descriptor) {
    int result = (int)CALL_REAL();
    NOTE(result);
    return result;
}

/* dup2 may be given the same number twice, and signalfd one that it is to change. */
SHAPE(returns_first_or_another) {
    int result = (int)CALL_REAL();
    if (result != (int)a)
        NOTE(result);
    return result;
}

SHAPE(may_duplicate) {
    bool duplicates = (int)b == F_DUPFD || (int)b == F_DUPFD_CLOEXEC;
    return duplicates ? returns_descriptor(a, b, c, d, cache, name) : CALL_REAL();
}

SHAPE(returns_stream) {
    return (long)mt_note_stream(MT_THIS_FRAME, name, (FILE *)CALL_REAL());
}

SHAPE(returns_directory) {
    DIR *directory = (DIR *)CALL_REAL();
    int descriptor = directory ? dirfd(directory) : -1;
    void *disguised = mt_disguise(directory);
    NOTE(descriptor);
    return (long)mt_disguise(disguised);
}

MT_INLINE int note_pair(const struct mt_frame_link *hook, const char *name, int result, const int *pair) {
    for (int i = 0; i < 2 && result == 0; i++)
        mt_note_opened(hook, name, pair[i]);
    return result;
}

SHAPE(fills_first) {
    return note_pair(MT_THIS_FRAME, name, (int)CALL_REAL(), (const int *)a);
}

SHAPE(fills_fourth) {
    return note_pair(MT_THIS_FRAME, name, (int)CALL_REAL(), (const int *)d);
}

/* A message may bring descriptors from another process. */
static void note_rights(const struct mt_frame_link *hook, const char *name, struct msghdr *message) {
    for (struct cmsghdr *part = message->msg_control ? CMSG_FIRSTHDR(message) : NULL; part;
         part = CMSG_NXTHDR(message, part)) {
        bool has_rights = part->cmsg_level == SOL_SOCKET && part->cmsg_type == SCM_RIGHTS;
        for (size_t i = 0; has_rights && CMSG_LEN((i + 1) * sizeof(int)) <= part->cmsg_len; i++)
            mt_note_opened(hook, name, ((const int *)CMSG_DATA(part))[i]);
    }
}

SHAPE(receives) {
    long result = CALL_REAL();
    if (result >= 0)
        note_rights(MT_THIS_FRAME, name, (struct msghdr *)b);
    return result;
}

SHAPE(closes_descriptor) {
    mt_note_closing((unsigned)a, (unsigned)a);
    return CALL_REAL();
}

SHAPE(closes_stream) {
    unsigned descriptor = (unsigned)mt_descriptor_of((FILE *)a);
    mt_note_closing(descriptor, descriptor);
    return CALL_REAL();
}

SHAPE(closes_directory) {
    unsigned descriptor = a ? (unsigned)dirfd((DIR *)a) : 0;
    mt_note_closing(descriptor, descriptor);
    return CALL_REAL();
}

/* clang-format off */
HOOK_AND_64(returns_descriptor, open)
HOOK_AND_64(returns_descriptor, openat)
HOOK_AND_64(returns_descriptor, creat)
HOOK(returns_descriptor, __open_2)
HOOK(returns_descriptor, __open64_2)
HOOK(returns_descriptor, __openat_2)
HOOK(returns_descriptor, __openat64_2)
HOOK(returns_descriptor, open_by_handle_at)
HOOK_AND_64(returns_descriptor, mkstemp)
HOOK_AND_64(returns_descriptor, mkstemps)
HOOK_AND_64(returns_descriptor, mkostemp)
HOOK_AND_64(returns_descriptor, mkostemps)
HOOK(returns_descriptor, memfd_create)
HOOK(returns_descriptor, shm_open)
HOOK(returns_descriptor, mq_open)
HOOK(returns_descriptor, __mq_open_2)
HOOK(returns_descriptor, posix_openpt)
HOOK(returns_descriptor, getpt)
HOOK(returns_descriptor, socket)
HOOK(returns_descriptor, accept)
HOOK(returns_descriptor, accept4)
HOOK(returns_descriptor, eventfd)
HOOK(returns_descriptor, epoll_create)
HOOK(returns_descriptor, epoll_create1)
HOOK(returns_descriptor, timerfd_create)
HOOK(returns_descriptor, inotify_init)
HOOK(returns_descriptor, inotify_init1)
HOOK(returns_descriptor, fanotify_init)
HOOK(returns_descriptor, dup)
HOOK(returns_descriptor, dup3)
HOOK(returns_first_or_another, dup2)
HOOK(returns_first_or_another, signalfd)
HOOK_AND_64(may_duplicate, fcntl)
HOOK_AND_64(returns_stream, fopen)
HOOK_AND_64(returns_stream, freopen)
HOOK_AND_64(returns_stream, tmpfile)
HOOK(returns_stream, setmntent)
HOOK(returns_directory, opendir)
HOOK(fills_first, pipe)
HOOK(fills_first, pipe2)
HOOK(fills_fourth, socketpair)
HOOK(receives, recvmsg)
HOOK(closes_descriptor, close)
HOOK(closes_stream, fclose)
HOOK(closes_stream, pclose)
HOOK(closes_directory, closedir)
/* clang-format on */

/* ---- The functions with five arguments ---- */

MT_EXPORT int recvmmsg(int socket, struct mmsghdr *messages, unsigned count, int flags, struct timespec *timeout) {
    int received = MT_NEXT(recvmmsg)(socket, messages, count, flags, timeout);
    for (int i = 0; i < received; i++)
        note_rights(MT_THIS_FRAME, "recvmmsg", &messages[i].msg_hdr);
    return received;
}

MT_EXPORT int openpty(int *master, int *slave, char *name, const void *settings, const void *size) {
    static void *cache;
    int result = (int)find_real(&cache, "openpty")((long)master, slave, name, settings, size);
    if (result == 0)
        note_pair(MT_THIS_FRAME, "openpty", result, (int[]){*master, *slave});
    return result;
}

/* ---- The system calls that programs make through syscall, because libc has long had no function for them ---- */

static const char *name_of_opener(long number) {
    switch (number) {
    case SYS_memfd_create:
        return "memfd_create";
    case SYS_perf_event_open:
        return "perf_event_open";
    case SYS_userfaultfd:
        return "userfaultfd";
    case IO_URING_SETUP:
        return "io_uring_setup";
    case OPENAT2:
        return "openat2";
    case PIDFD_OPEN:
        return "pidfd_open";
    case PIDFD_GETFD:
        return "pidfd_getfd";
    default:
        return NULL;
    }
}

static long open_by_syscall(long number, long a, long b, long c, long d, long e) {
    long result = MT_NEXT(syscall)(number, a, b, c, d, e);
    mt_note_opened(MT_THIS_FRAME, name_of_opener(number), (int)result);
    return result;
}

/* With a flag, close_range may only mark the descriptors. */
static void note_range(unsigned first, unsigned last, int flags) {
    if (!flags)
        mt_note_closing(first, last);
}

void *mt_descriptor_syscall(long number, long a, long b, long c) {
    if (number == SYS_close)
        mt_note_closing((unsigned)a, (unsigned)a);
    if (number == CLOSE_RANGE)
        note_range((unsigned)a, (unsigned)b, (int)c);
    return name_of_opener(number) ? open_by_syscall : NULL;
}

/* These three are only system calls, so they also work for a program that finds them under a glibc that lacks them. */
MT_EXPORT int pidfd_open(pid_t pid, unsigned flags) {
    return (int)open_by_syscall(PIDFD_OPEN, pid, flags, 0, 0, 0);
}

MT_EXPORT int pidfd_getfd(int pidfd, int descriptor, unsigned flags) {
    return (int)open_by_syscall(PIDFD_GETFD, pidfd, descriptor, flags, 0, 0);
}

MT_EXPORT int close_range(unsigned first, unsigned last, int flags) {
    __typeof__(&close_range) next = MT_NEXT(close_range);
    note_range(first, last, flags);
    return next ? next(first, last, flags) : (int)MT_NEXT(syscall)(CLOSE_RANGE, first, last, flags);
}
