/* Runs this library as a program, to be the collector, in such a way that the host never notices a child. */
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "libc.h"
#include "libc_environment.h"
#include "life_connect.h"
#include "sys_log.h"
#include "sys_rlimits.h"
#include "sys_socket.h"

static rlim_t hard_limit(int resource) {
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    mt_syscall(SYS_prlimit64, 0, resource, 0, &limit);
    return limit.rlim_max;
}

static void raise_soft_limits(void) {
    for (size_t i = 0; i < MT_RLIMITS; i++) {
        rlim_t max = hard_limit(mt_rlimits[i].resource);
        mt_syscall(SYS_prlimit64, 0, mt_rlimits[i].resource, (&(struct rlimit){max, max}), 0);
    }
    /* The stack limit also sets the size of each thread's stack. The arguments and the environment must fit in a
     * quarter of it. */
    struct rlimit stack = {4 * MT_COLLECTOR_STACK_BYTES, hard_limit(RLIMIT_STACK)};
    mt_syscall(SYS_prlimit64, 0, RLIMIT_STACK, &stack, 0);
}

/* The collector must survive the signals that end the program, in order to report on it. */
static void ignore_signals(void) {
    static const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGXFSZ, SIGTTOU};
    const uintptr_t action[4] = {(uintptr_t)SIG_IGN};
    for (size_t i = 0; i < mt_count(numbers); i++)
        mt_syscall(SYS_rt_sigaction, numbers[i], action, 0, 8);
    mt_set_signal_mask(0);
}

/* Makes the socket descriptor 0, and closes all others except stdout and stderr. The collector closes those too unless
 * it reports to them. */
static void arrange_descriptors(const int pair[2]) {
    mt_syscall(SYS_close, pair[0]);
    if (pair[1] != 0) {
        mt_dup2(pair[1], 0);
        mt_syscall(SYS_close, pair[1]);
    }
    mt_syscall(SYS_fcntl, 0, F_SETFD, 0);
    mt_close_from(3);
    for (int standard = 1; standard <= 2; standard++)
        if (mt_syscall(SYS_fcntl, standard, F_SETFD, 0) < 0)
            mt_syscall(SYS_openat, AT_FDCWD, "/dev/null", O_WRONLY);
}

static _Noreturn void execute_collector(void) {
    size_t count = 0;
    while (mt_variables()[count])
        count++;
    char **variables = mt_map_private((count + 2) * sizeof *variables), **kept = variables;
    if (!variables)
        mt_exit_now(127);
    *kept++ = MT_COLLECTOR_VARIABLE;
    for (char **entry = mt_variables(); *entry; entry++)
        if (strncmp(*entry, "LD_", 3) != 0 && strncmp(*entry, "GO", 2) != 0)
            *kept++ = *entry;
    mt_exec_this_library(variables);
    mt_exit_now(127);
}

/* Tells whether an orphaned collector would become this process's child, as it would for a container's first process or
 * a subreaper. */
static bool adopts_orphans(void) {
    int is_subreaper = 0;
    mt_syscall(SYS_prctl, PR_GET_CHILD_SUBREAPER, &is_subreaper);
    return is_subreaper || mt_getpid() == 1;
}

/* Runs in the intermediate child. If `stays` is set, that child remains the collector's parent until the collector
 * ends. */
static _Noreturn void start_collector(const int pair[2], bool stays) {
    if (mt_syscall(SYS_clone, SIGCHLD) == 0) {
        mt_syscall(SYS_setsid);
        raise_soft_limits();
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

/* After unshare(CLONE_NEWPID), the next child becomes the first process of the new namespace, and once it ends the
 * program cannot fork again. Until that child exists, older kernels show pid_for_children as a dangling link. */
static bool has_unshared_pid_namespace(void) {
    static const char link[] = "/proc/self/ns/pid_for_children";
    struct stat own = {0}, theirs = {0};
    mt_stat(link, &theirs);
    return mt_stat("/proc/self/ns/pid", &own) == 0 && own.st_ino != theirs.st_ino && mt_lstat(link, &theirs) == 0;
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
    /* A child with an exit signal of 0 sends no SIGCHLD, and only a wait with __WALL sees it. An exec would reset that
     * signal, so the collector is this child's own child. */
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
