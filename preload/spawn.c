/* Starts this library as a program of its own, to be the collector, without the host noticing a child. */
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "connect.h"
#include "environment.h"
#include "next.h"
#include "say.h"
#include "socket.h"

/* The Go runtime reserves about 1.3 GiB of address space as it starts, and dies if it cannot. */
static const rlim_t least_address_space = 1536UL << 20;
static const rlim_t least_descriptors = 20;

static rlim_t hard_limit(int resource) {
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    mt_syscall(SYS_prlimit64, 0, resource, 0, &limit);
    return limit.rlim_max;
}

static void lift_soft_limits(void) {
    static const int resources[] = {RLIMIT_AS, RLIMIT_DATA, RLIMIT_FSIZE, RLIMIT_NOFILE, RLIMIT_NPROC, RLIMIT_CPU};
    for (size_t i = 0; i < mt_count(resources); i++) {
        struct rlimit limit = {hard_limit(resources[i]), hard_limit(resources[i])};
        mt_syscall(SYS_prlimit64, 0, resources[i], &limit, 0);
    }
}

/* It must outlive the signals that end the program, in order to report on it. */
static void ignore_signals(void) {
    static const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGXFSZ, SIGTTOU};
    const uintptr_t action[4] = {(uintptr_t)SIG_IGN};
    for (size_t i = 0; i < mt_count(numbers); i++)
        mt_syscall(SYS_rt_sigaction, numbers[i], action, 0, 8);
    mt_set_signal_mask(0);
}

/* Leaves the socket as descriptor 0, with stdout and stderr, which the collector drops unless it reports to them. */
static void arrange_descriptors(const int pair[2]) {
    mt_syscall(SYS_close, pair[0]);
    if (pair[1] != 0) {
        mt_syscall(SYS_dup2, pair[1], 0);
        mt_syscall(SYS_close, pair[1]);
    }
    mt_syscall(SYS_fcntl, 0, F_SETFD, 0);
    mt_close_from(3);
    for (int standard = 1; standard <= 2; standard++)
        if (mt_syscall(SYS_fcntl, standard, F_SETFD, 0) < 0)
            mt_syscall(SYS_openat, AT_FDCWD, "/dev/null", O_WRONLY);
}

static char **variables_without_preload(void) {
    char **variables = mt_variables(), **kept = variables;
    for (char **entry = variables; *entry; entry++)
        if (strncmp(*entry, "LD_", 3) != 0 && strncmp(*entry, "GO", 2) != 0)
            *kept++ = *entry;
    *kept = NULL;
    return variables;
}

static _Noreturn void become_collector(const int pair[2]) {
    const char *loader = "";
    for (const struct link_map *module = mt_executable(); module; module = module->l_next)
        if (module->l_addr == _r_debug.r_ldbase)
            loader = module->l_name;
    const char *arguments[] = {loader, mt_this_library()->l_name, NULL};
    mt_syscall(SYS_setsid);
    lift_soft_limits();
    ignore_signals();
    arrange_descriptors(pair);
    mt_syscall(SYS_execve, loader, arguments, variables_without_preload());
    mt_exit_now(127);
}

int mt_spawn_collector(void) {
    if (hard_limit(RLIMIT_AS) < least_address_space || hard_limit(RLIMIT_NOFILE) < least_descriptors) {
        mt_say("not checked: a collector cannot start under this ulimit -v or -n; "
               "set the limit inside `collect run -- sh -c 'ulimit ...; PROGRAM'`");
        return -1;
    }
    int pair[2] = {-1, -1};
    /* With an exit signal of 0 the first child sends no SIGCHLD, and only a wait with __WALL sees it. */
    long child =
        mt_syscall(SYS_socketpair, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0 ? -1 : mt_syscall(SYS_clone, 0);
    if (child == 0) {
        if (mt_syscall(SYS_clone, SIGCHLD) == 0)
            become_collector(pair);
        mt_exit_now(0);
    }
    mt_syscall(SYS_close, pair[1]);
    if (child < 0) {
        mt_syscall(SYS_close, pair[0]);
        mt_say("not checked: this process may not start a collector; run it under `collect run`");
        return -1;
    }
    while (mt_syscall(SYS_wait4, child, 0, __WALL, 0) == -EINTR)
        continue;
    mt_limit_waits(pair[0]);
    return pair[0];
}
