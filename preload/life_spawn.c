/* Starts this library as a program of its own, to be the collector, without the host noticing a child. */
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "libc_environment.h"
#include "libc_next.h"
#include "life_connect.h"
#include "sys_log.h"
#include "sys_rlimits.h"
#include "sys_socket.h"

static rlim_t hard_limit(int resource) {
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    mt_syscall(SYS_prlimit64, 0, resource, 0, &limit);
    return limit.rlim_max;
}

static void lift_soft_limits(void) {
    for (size_t i = 0; i < MT_RLIMITS; i++) {
        rlim_t max = hard_limit(mt_rlimits[i].resource);
        mt_syscall(SYS_prlimit64, 0, mt_rlimits[i].resource, (&(struct rlimit){max, max}), 0);
    }
    /* This is also the size of each thread's stack. A quarter of it bounds the arguments and the environment. */
    struct rlimit stack = {4 * MT_COLLECTOR_STACK_BYTES, hard_limit(RLIMIT_STACK)};
    mt_syscall(SYS_prlimit64, 0, RLIMIT_STACK, &stack, 0);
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

static _Noreturn void execute_collector(void) {
    const char *loader = "";
    for (const struct link_map *module = mt_executable(); module; module = module->l_next)
        if (module->l_addr == _r_debug.r_ldbase)
            loader = module->l_name;
    const char *arguments[] = {loader, mt_this_library()->l_name, NULL};
    size_t count = 0;
    while (mt_variables()[count])
        count++;
    char **variables = mt_map_private((count + 2) * sizeof *variables), **kept = variables;
    if (!variables)
        mt_exit_now(127);
    /* glibc would reserve 64 MiB for each of the collector's threads. */
    *kept++ = "MALLOC_ARENA_MAX=1";
    for (char **entry = mt_variables(); *entry; entry++)
        if (strncmp(*entry, "LD_", 3) != 0 && strncmp(*entry, "GO", 2) != 0)
            *kept++ = *entry;
    mt_syscall(SYS_execve, loader, arguments, variables);
    mt_exit_now(127);
}

/* The first process of a container, and a subreaper, would get the collector back as a child if it were orphaned. */
static bool adopts_orphans(void) {
    int is_subreaper = 0;
    mt_syscall(SYS_prctl, PR_GET_CHILD_SUBREAPER, &is_subreaper);
    return is_subreaper || mt_getpid() == 1;
}

static _Noreturn void start_collector(const int pair[2], bool stays) {
    if (mt_syscall(SYS_clone, SIGCHLD) == 0) {
        mt_syscall(SYS_setsid);
        lift_soft_limits();
        ignore_signals();
        arrange_descriptors(pair);
        execute_collector();
    }
    if (stays) {
        mt_close_from(0);
        mt_syscall(SYS_wait4, -1, 0, 0, 0);
    }
    mt_exit_now(0);
}

/* After unshare(CLONE_NEWPID) the next child is the namespace's first process, and none can follow once it ends.
 * Until there is one, older kernels have a link that leads nowhere. */
static bool has_unshared_pid_namespace(void) {
    static const char link[] = "/proc/self/ns/pid_for_children";
    struct stat own = {0}, theirs = {0};
    mt_syscall(SYS_stat, link, &theirs);
    return mt_syscall(SYS_stat, "/proc/self/ns/pid", &own) == 0 && own.st_ino != theirs.st_ino &&
           mt_syscall(SYS_lstat, link, &theirs) == 0;
}

int mt_spawn_collector(void) {
    for (size_t i = 0; i < MT_RLIMITS; i++)
        if (hard_limit(mt_rlimits[i].resource) < mt_rlimits[i].min) {
            mt_log("not checked: a collector cannot start under a ", mt_rlimits[i].name, MT_RLIMIT_ADVICE);
            return -1;
        }
    int pair[2] = {-1, -1};
    bool stays = adopts_orphans();
    long child = -1;
    /* With an exit signal of 0 the first child sends no SIGCHLD, and only a wait with __WALL sees it. An exec would
     * undo that, so the collector is that child's child. */
    if (!has_unshared_pid_namespace() && mt_syscall(SYS_socketpair, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) == 0)
        child = mt_syscall(SYS_clone, 0);
    if (child == 0)
        start_collector(pair, stays);
    mt_syscall(SYS_close, pair[1]);
    if (child < 0) {
        mt_syscall(SYS_close, pair[0]);
        mt_log("not checked: this process may not start a collector; run it under `collect run`");
        return -1;
    }
    while (!stays && mt_syscall(SYS_wait4, child, 0, __WALL, 0) == -EINTR)
        continue;
    mt_set_timeouts(pair[0]);
    return pair[0];
}
