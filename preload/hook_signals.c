#include "hook_signals.h"

#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <unistd.h>

#include "libc_next.h"
#include "libc_rebind.h"
#include "life_share.h"
#include "sys_masks.h"

/* Old headers lack some of these. */
static struct {
    int (*sigprocmask)(int, const sigset_t *, sigset_t *), (*pthread_sigmask)(int, const sigset_t *, sigset_t *);
    sighandler_t (*signal)(int, sighandler_t);
    int (*pthread_attr_setsigmask_np)(pthread_attr_t *, const sigset_t *);
    int (*pthread_attr_getsigmask_np)(const pthread_attr_t *, sigset_t *);
    __typeof__(sigsuspend) *sigsuspend;
    __typeof__(pselect) *pselect;
    __typeof__(ppoll) *ppoll;
    int (*__ppoll_chk)(struct pollfd *, nfds_t, const struct timespec *, const sigset_t *, size_t);
    __typeof__(epoll_pwait) *epoll_pwait;
    int (*epoll_pwait2)(int, struct epoll_event *, int, const struct timespec *, const sigset_t *);
} real;

static const sigset_t *translate(const sigset_t *set, sigset_t *copy) {
    if (!set)
        return NULL;
    mt_put_mask(copy, mt_kernel_mask(mt_mask_in(set)));
    return copy;
}

#define FOR_KERNEL(set) translate(set, &(sigset_t){0})

static int change_mask(__typeof__(sigprocmask) *change, int how, const sigset_t *set, sigset_t *before) {
    sigset_t copy = {0};
    /* A signal is really blocked while it is pending, or if a raw system call has blocked it. */
    uint64_t also = set && how == SIG_UNBLOCK ? mt_mask_in(set) & ~mt_signal_bit(SIGSTKFLT) : 0;
    set = translate(set, &copy);
    mt_put_mask(&copy, mt_mask_in(&copy) | also);
    int result = change(how, set, before);
    if (result == 0 && before)
        mt_put_mask(before, mt_program_mask(mt_mask_in(before)));
    return result;
}

static int hooked_sigprocmask(int how, const sigset_t *set, sigset_t *before) {
    return change_mask(real.sigprocmask, how, set, before);
}

static int hooked_pthread_sigmask(int how, const sigset_t *set, sigset_t *before) {
    return change_mask(real.pthread_sigmask, how, set, before);
}

static int change_raw_mask(int how, const sigset_t *set, sigset_t *before) {
    return (int)MT_NEXT(syscall)(SYS_rt_sigprocmask, how, set, before, sizeof(uint64_t));
}

long mt_hooked_rt_sigprocmask(long number, int how, const sigset_t *set, sigset_t *before, size_t bytes) {
    /* Some libraries make this call only to learn whether an address can be read. */
    if (bytes != sizeof(uint64_t) || (set && !mt_readable((uintptr_t)set)))
        return MT_NEXT(syscall)(number, how, set, before, bytes);
    return change_mask(change_raw_mask, how, set, before);
}

static int hooked_pthread_attr_setsigmask_np(pthread_attr_t *attributes, const sigset_t *set) {
    return real.pthread_attr_setsigmask_np(attributes, FOR_KERNEL(set));
}

static int hooked_pthread_attr_getsigmask_np(const pthread_attr_t *attributes, sigset_t *set) {
    int result = real.pthread_attr_getsigmask_np(attributes, set);
    mt_put_mask(set, mt_program_mask(mt_mask_in(set)));
    return result;
}

/* ---- Waits, whose mask holds for the handlers that end them ---- */

static int hooked_sigsuspend(const sigset_t *set) {
    return real.sigsuspend(FOR_KERNEL(set));
}

static int hooked_pselect(int count, fd_set *reads, fd_set *writes, fd_set *errors, const struct timespec *limit,
                          const sigset_t *set) {
    return real.pselect(count, reads, writes, errors, limit, FOR_KERNEL(set));
}

static int hooked_ppoll(struct pollfd *list, nfds_t count, const struct timespec *limit, const sigset_t *set) {
    return real.ppoll(list, count, limit, FOR_KERNEL(set));
}

static int hooked___ppoll_chk(struct pollfd *list, nfds_t count, const struct timespec *limit, const sigset_t *set,
                              size_t bytes) {
    return real.__ppoll_chk(list, count, limit, FOR_KERNEL(set), bytes);
}

static int hooked_epoll_pwait(int poller, struct epoll_event *events, int count, int limit, const sigset_t *set) {
    return real.epoll_pwait(poller, events, count, limit, FOR_KERNEL(set));
}

static int hooked_epoll_pwait2(int poller, struct epoll_event *events, int count, const struct timespec *limit,
                               const sigset_t *set) {
    return real.epoll_pwait2(poller, events, count, limit, FOR_KERNEL(set));
}

/* ---- The interfaces of BSD and System V, which reach libc's sigaction and sigprocmask past the hooks ---- */

static sighandler_t set_handler(int number, sighandler_t handler, int flags, uint64_t mask) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags};
    mt_put_mask(&action.sa_mask, mask);
    if (handler == SIG_ERR)
        errno = EINVAL;
    return handler == SIG_ERR || mt_change_action(number, &action, &action) != 0 ? SIG_ERR : action.sa_handler;
}

static sighandler_t hooked_signal(int number, sighandler_t handler) {
    return mt_is_shared(number) ? set_handler(number, handler, SA_RESTART, mt_signal_bit(number))
                                : real.signal(number, handler);
}

static sighandler_t hooked_sysv_signal(int number, sighandler_t handler) {
    return set_handler(number, handler, SA_RESETHAND | SA_NODEFER, 0);
}

static int hooked_sigignore(int number) {
    return set_handler(number, SIG_IGN, 0, 0) == SIG_ERR ? -1 : 0;
}

/* Returns whether the signal was blocked, or -1. */
static int change_one(int how, int number) {
    sigset_t set = {0};
    return sigaddset(&set, number) != 0 || hooked_sigprocmask(how, &set, &set) != 0 ? -1 : sigismember(&set, number);
}

static int hooked_sighold(int number) {
    return change_one(SIG_BLOCK, number) < 0 ? -1 : 0;
}

static int hooked_sigrelse(int number) {
    return change_one(SIG_UNBLOCK, number) < 0 ? -1 : 0;
}

static sighandler_t hooked_sigset(int number, sighandler_t handler) {
    struct sigaction action = {.sa_handler = handler};
    if (mt_change_action(number, handler == SIG_HOLD ? NULL : &action, &action) != 0)
        return SIG_ERR;
    return change_one(handler == SIG_HOLD ? SIG_BLOCK : SIG_UNBLOCK, number) > 0 ? SIG_HOLD : action.sa_handler;
}

/* BSD's masks have only the first 32 signals. */
static int change_short_mask(int how, int mask) {
    sigset_t set = {0};
    mt_put_mask(&set, (unsigned)mask);
    return hooked_sigprocmask(how, &set, &set) != 0 ? -1 : (int)mt_mask_in(&set);
}

static int hooked_sigblock(int mask) {
    return change_short_mask(SIG_BLOCK, mask);
}

static int hooked_sigsetmask(int mask) {
    return change_short_mask(SIG_SETMASK, mask);
}

static int hooked_siggetmask(void) {
    return change_short_mask(SIG_BLOCK, 0);
}

/* The first module that has a function provides the real one. */
static struct mt_rebinding wrap(const struct link_map *module, const char *name, void *hook, void **function) {
    if (!*function)
        *function = mt_function_in(module, name);
    return (struct mt_rebinding){name, hook};
}

#define WRAP(name) wrap(module, #name, hooked_##name, (void **)&real.name)

static void hook_module(const struct link_map *module) {
    const struct mt_rebinding list[] = {
        WRAP(sigprocmask),
        WRAP(pthread_sigmask),
        WRAP(pthread_attr_setsigmask_np),
        WRAP(pthread_attr_getsigmask_np),
        WRAP(sigsuspend),
        WRAP(pselect),
        WRAP(ppoll),
        WRAP(__ppoll_chk),
        WRAP(epoll_pwait),
        WRAP(epoll_pwait2),
        WRAP(signal),
        {"sigaction", mt_change_action},
        {"__sigaction", mt_change_action},
        {"bsd_signal", hooked_signal},
        {"ssignal", hooked_signal},
        {"__sysv_signal", hooked_sysv_signal},
        {"sysv_signal", hooked_sysv_signal},
        {"sigignore", hooked_sigignore},
        {"sighold", hooked_sighold},
        {"sigrelse", hooked_sigrelse},
        {"sigset", hooked_sigset},
        {"sigblock", hooked_sigblock},
        {"sigsetmask", hooked_sigsetmask},
        {"siggetmask", hooked_siggetmask},
    };
    mt_rebind_references(module, list, mt_count(list));
    mt_rebind_definitions(module, list, mt_count(list));
}

void mt_hook_signals(void) {
    int saved = errno;
    hook_module(mt_libc);
    /* Before glibc 2.34, libpthread has some of the functions too. */
    const struct link_map *threads = mt_find_symbol(mt_executable(), "__pthread_register_cancel").module;
    if (threads && threads != mt_libc)
        hook_module(threads);
    /* Another library's constructor may have installed a handler already. */
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (!mt_is_shared(number) && mt_change_action(number, NULL, &action) == 0 && mt_mask_in(&action.sa_mask))
            mt_change_action(number, &action, NULL);
    }
    errno = saved;
}
