#include "spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../../preload/sys_rlimits.h"

/* Tells a preloaded libmemtrack.so not to track this process. */
__attribute__((visibility("default"))) const char memtrack_is_collector = 1;

static sigset_t inherited_ignored, inherited_mask;
static struct rlimit inherited_limits[MT_RLIMITS];
static int inherited_closed[3];
static int signal_pipe = -1;

static void raise_limits(void) {
    enum { STATUS_ERROR = 125 };
    for (int i = 0; i < MT_RLIMITS; i++) {
        getrlimit(mt_rlimits[i].resource, &inherited_limits[i]);
        rlim_t max = inherited_limits[i].rlim_max;
        if (max < mt_rlimits[i].min) {
            fprintf(stderr, "memtrack: collect cannot start under a %s" MT_RLIMIT_ADVICE "\n", mt_rlimits[i].name);
            _exit(STATUS_ERROR);
        }
        setrlimit(mt_rlimits[i].resource, &(struct rlimit){max, max});
    }
    /* glibc would reserve 64 MiB of heap and 8 MiB of stack for each thread. */
    pthread_attr_t small;
    mallopt(M_ARENA_MAX, 1);
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, MT_COLLECTOR_STACK_BYTES);
    pthread_setattr_default_np(&small);
}

/* Runs before the Go runtime starts, because that installs signal handlers, raises the limit on descriptors, and opens
 * any standard descriptor that is closed. */
__attribute__((constructor)) static void remember_inheritance(void) {
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            sigaddset(&inherited_ignored, number);
    }
    sigprocmask(SIG_BLOCK, NULL, &inherited_mask);
    raise_limits();
    for (int descriptor = 0; descriptor <= 2; descriptor++)
        inherited_closed[descriptor] = fcntl(descriptor, F_GETFD) < 0;
}

static void restore_inheritance(void) {
    for (int number = 1; number < NSIG; number++)
        signal(number, sigismember(&inherited_ignored, number) ? SIG_IGN : SIG_DFL);
    for (int i = 0; i < MT_RLIMITS; i++)
        setrlimit(mt_rlimits[i].resource, &inherited_limits[i]);
    for (int descriptor = 0; descriptor <= 2; descriptor++)
        if (inherited_closed[descriptor])
            close(descriptor);
    sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
}

/* Returns 0, or -1 with errno set. */
static int set_apart(const struct apart *apart) {
    if (setsid() < 0)
        return -1;
    for (size_t i = 0; i < apart->redirection_count; i++)
        if (dup2(apart->redirections[i].from, apart->redirections[i].to) < 0)
            close(apart->redirections[i].to);
    for (size_t i = 0; apart->directory && i < sizeof apart->limits / sizeof *apart->limits; i++)
        setrlimit(i, &apart->limits[i]);
    /* Unlike 0, a limit of 1 also stops a core that would be piped to a program. */
    struct rlimit core;
    if (apart->dumps_no_core && getrlimit(RLIMIT_CORE, &core) == 0)
        setrlimit(RLIMIT_CORE, &(struct rlimit){core.rlim_max > 0, core.rlim_max});
    if (!apart->directory)
        return 0;
    umask(apart->umask);
    return chdir(apart->directory);
}

int spawn_program(const char *path, char **argv, char **envp, const struct apart *apart) {
    static volatile int failure;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    failure = 0;
    pid_t child = vfork();
    if (child == 0) {
        restore_inheritance();
        /* Like a shell, this runs a file with no #! line through sh. */
        if (!apart || set_apart(apart) == 0)
            execvpe(path, argv, envp);
        failure = errno;
        _exit(127);
    }
    int error = child < 0 ? errno : failure;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (child > 0 && error)
        waitpid(child, NULL, 0);
    return error ? -error : child;
}

static void on_signal(int number, siginfo_t *information, void *context) {
    (void)context;
    int saved = errno;
    unsigned char message = (unsigned char)(number | (information->si_code == SI_KERNEL ? FROM_KERNEL : 0));
    if (write(signal_pipe, &message, 1) < 0)
        errno = saved;
}

void relay_signal(int number, int pipe) {
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
    signal_pipe = pipe;
    sigaction(number, &action, NULL);
}

int was_ignored(int number) {
    return sigismember(&inherited_ignored, number);
}

static unsigned *volatile stop_words[2];

static void set_stop_words(unsigned value) {
    for (int i = 0; i < 2 && stop_words[i]; i++)
        __atomic_store_n(stop_words[i], value, __ATOMIC_SEQ_CST);
}

/* The signal is raised first, while it is still blocked, so that a SIGCONT which comes meanwhile cancels it. */
static void on_stop(int number) {
    int saved = errno;
    raise(number);
    struct sigaction own;
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    set_stop_words(1);
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, &own);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
    if (own.sa_handler == on_stop)
        sigaction(number, &own, NULL);
    set_stop_words(0);
    errno = saved;
}

void announce_stops_in(unsigned *word) {
    static const int stops[] = {SIGTSTP, SIGTTIN, SIGTTOU};
    stop_words[stop_words[0] != NULL] = word;
    for (size_t i = 0; i < sizeof stops / sizeof *stops; i++)
        if (!was_ignored(stops[i]))
            sigaction(stops[i], &(struct sigaction){.sa_handler = on_stop, .sa_flags = SA_ONSTACK | SA_RESTART}, NULL);
}

void die_of(int number) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    /* Setting RLIMIT_CORE to 0 would not prevent a core dump that is piped to a program. */
    prctl(PR_SET_DUMPABLE, 0);
    signal(number, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
    raise(number);
    _exit(128 + number);
}
