/* The interposed functions that start a program, and those that may end one before it has started. */
#include <fcntl.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "hook_handles.h"
#include "hook_signals.h"
#include "libc_next.h"
#include "libc_rebind.h"
#include "life_launch.h"
#include "record_writer.h"
#include "shim_descriptors.h"
#include "sys_sandbox.h"

#ifndef SYS_pidfd_send_signal
#define SYS_pidfd_send_signal 424
#endif

/* An exec returns only if it fails. */
#define ERROR_OF(call) ((call), errno)

static int start_path(struct mt_call *call, char *const variables[]) {
    return ERROR_OF(
        (call->target.searches ? MT_NEXT(execvpe) : MT_NEXT(execve))(call->target.path, call->arguments, variables));
}

/* Another preloaded library may stand in for execv and not for execve. */
static int start_with_environ(struct mt_call *call, char *const variables[]) {
    if (variables != call->variables)
        return start_path(call, variables);
    return ERROR_OF((call->target.searches ? MT_NEXT(execvp) : MT_NEXT(execv))(call->target.path, call->arguments));
}

static int exec(struct mt_call *call) {
    errno = mt_exec(call);
    return -1;
}

static int exec_path(const char *path, bool searches, char *const argv[], char *const envp[], size_t listed) {
    return exec(&(struct mt_call){
        .target = {AT_FDCWD, path, searches, NULL},
        .arguments = argv,
        .variables = envp,
        .listed = {(uintptr_t)argv, (uintptr_t)argv + listed * sizeof *argv},
        .start = start_path,
    });
}

static int exec_with_environ(const char *path, bool searches, char *const argv[]) {
    return exec(&(struct mt_call){
        .target = {AT_FDCWD, path, searches, NULL},
        .arguments = argv,
        .variables = environ,
        .start = start_with_environ,
    });
}

MT_EXPORT int execve(const char *path, char *const argv[], char *const envp[]) {
    return exec_path(path, false, argv, envp, 0);
}

MT_EXPORT int execvpe(const char *file, char *const argv[], char *const envp[]) {
    return exec_path(file, true, argv, envp, 0);
}

MT_EXPORT int execv(const char *path, char *const argv[]) {
    return exec_with_environ(path, false, argv);
}

MT_EXPORT int execvp(const char *file, char *const argv[]) {
    return exec_with_environ(file, true, argv);
}

#define DEFINE_EXEC_LIST(name, searches, envp)                                                                         \
    MT_EXPORT int name(const char *path, const char *first, ...) {                                                     \
        va_list more;                                                                                                  \
        size_t count = 0;                                                                                              \
        va_start(more, first);                                                                                         \
        for (const char *argument = first; argument; argument = va_arg(more, char *))                                  \
            count++;                                                                                                   \
        va_end(more);                                                                                                  \
        char *argv[count + 1];                                                                                         \
        argv[0] = (char *)first;                                                                                       \
        va_start(more, first);                                                                                         \
        for (size_t i = 1; i <= count; i++)                                                                            \
            argv[i] = va_arg(more, char *);                                                                            \
        int result = exec_path(path, searches, argv, envp, count);                                                     \
        va_end(more);                                                                                                  \
        return result;                                                                                                 \
    }
DEFINE_EXEC_LIST(execl, false, environ)
DEFINE_EXEC_LIST(execlp, true, environ)
DEFINE_EXEC_LIST(execle, false, va_arg(more, char **))

static int start_descriptor(struct mt_call *call, char *const variables[]) {
    /* Unlike the other forms, fexecve refuses an environment of NULL. */
    return ERROR_OF(MT_NEXT(fexecve)(call->target.directory, call->arguments, call->variables ? variables : NULL));
}

MT_EXPORT int fexecve(int file, char *const argv[], char *const envp[]) {
    return exec(&(struct mt_call){{.directory = file, .path = ""}, argv, envp, .start = start_descriptor});
}

struct call_at {
    struct mt_call call;
    int flags;
};

/* glibc's execveat is only this system call, and versions before 2.34 do not have it. */
static int start_at(struct mt_call *call, char *const variables[]) {
    const struct mt_target *target = &call->target;
    int flags = ((struct call_at *)call)->flags;
    return (int)-mt_syscall(SYS_execveat, target->directory, target->path, call->arguments, variables, flags);
}

MT_EXPORT int execveat(int directory, const char *path, char *const argv[], char *const envp[], int flags) {
    return exec(&(struct call_at){{{.directory = directory, .path = path}, argv, envp, .start = start_at}, flags}.call);
}

static int start_raw(struct mt_call *call, char *const variables[]) {
    return (int)-mt_syscall(SYS_execve, call->target.path, call->arguments, variables);
}

static MT_COLD long exec_raw(long number, const char *path, char **argv, char **envp) {
    (void)number;
    return exec(&(struct mt_call){{.directory = AT_FDCWD, .path = path}, argv, envp, .start = start_raw});
}

static MT_COLD long exec_raw_at(long number, int directory, const char *path, char **argv, char **envp, int flags) {
    (void)number;
    return execveat(directory, path, argv, envp, flags);
}

static __attribute__((used)) void *choose_syscall(long number, long a, long b, long c) {
    if (mt_unlikely(number == SYS_execve))
        return exec_raw;
    if (mt_unlikely(number == SYS_execveat))
        return exec_raw_at;
    /* libseccomp passes no filter when it only asks what the kernel supports. */
    if (mt_unlikely(number == SYS_seccomp) && a == SECCOMP_SET_MODE_FILTER && c)
        mt_note_prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER);
    if (mt_unlikely(number == SYS_rt_sigprocmask) && mt_translates_masks)
        return mt_hooked_rt_sigprocmask;
    if (mt_unlikely(number == SYS_prctl))
        mt_note_prctl((int)a, b);
    if (mt_unlikely(number == SYS_kill || number == SYS_pidfd_send_signal))
        mt_before_signal(number == SYS_kill ? (int)a : 0, (int)b);
    void *hook = mt_descriptor_syscall(number, a, b, c);
    return hook ? hook : MT_NEXT(syscall);
}

/* A hook in C would pass the last argument on by storing it in its caller's frame. If the caller gave fewer, that word
 * is one of its variables, which another thread may be changing. */
MT_DEFINE_FORWARDER(syscall, choose_syscall);

/* The four functions differ only in what they store: a pid or a pidfd. */
typedef __typeof__(posix_spawn) spawner;

struct spawn {
    struct mt_call call;
    spawner *function;
    const posix_spawnattr_t *attributes;
    int *result;
    /* Set if the result is a pidfd, to the function that gives its pid. */
    pid_t (*pid_of)(int);
};

static int start_spawn(struct mt_call *call, char *const variables[]) {
    const struct spawn *spawn = (struct spawn *)call;
    int result = -1, *place = spawn->result || spawn->pid_of ? spawn->result : &result;
    int error =
        spawn->function(place, call->target.path, call->target.actions, spawn->attributes, call->arguments, variables);
    if (error || !place)
        return error;
    int saved = errno;
    call->child = spawn->pid_of ? spawn->pid_of(*place) : *place;
    errno = saved;
    return 0;
}

#define DEFINE_SPAWN(linkage, name, next, searches, pid_of)                                                            \
    linkage int name(int *result, const char *path, const posix_spawn_file_actions_t *actions,                         \
                     const posix_spawnattr_t *attributes, char *const argv[], char *const envp[]) {                    \
        struct mt_call call = {{AT_FDCWD, path, searches, actions}, argv, envp, .start = start_spawn};                 \
        return mt_spawn(&(struct spawn){call, next, attributes, result, pid_of}.call);                                 \
    }

static struct {
    spawner *spawn, *spawnp;
    pid_t (*getpid)(int);
} libc_pidfd;

DEFINE_SPAWN(MT_EXPORT, posix_spawn, MT_NEXT(posix_spawn), false, NULL)
DEFINE_SPAWN(MT_EXPORT, posix_spawnp, MT_NEXT(posix_spawnp), true, NULL)
DEFINE_SPAWN(static, hooked_pidfd_spawn, libc_pidfd.spawn, false, libc_pidfd.getpid)
DEFINE_SPAWN(static, hooked_pidfd_spawnp, libc_pidfd.spawnp, true, libc_pidfd.getpid)

/* The last two are not exported, because a program that refers to them weakly would then find them in a glibc before
 * 2.39 too. Instead, libc's own symbols are pointed at the hooks. */
__attribute__((constructor)) static void rebind_pidfd_spawn(void) {
    mt_ensure_started();
    libc_pidfd.getpid = mt_is_on() ? mt_function_in(mt_libc, "pidfd_getpid") : NULL;
    if (!libc_pidfd.getpid)
        return;
    libc_pidfd.spawn = mt_function_in(mt_libc, "pidfd_spawn");
    libc_pidfd.spawnp = mt_function_in(mt_libc, "pidfd_spawnp");
    const struct mt_rebinding list[] = {{"pidfd_spawn", hooked_pidfd_spawn}, {"pidfd_spawnp", hooked_pidfd_spawnp}};
    mt_rebind_references(mt_libc, list, mt_count(list));
    mt_rebind_definitions(mt_libc, list, mt_count(list));
}

MT_EXPORT int system(const char *command) {
    struct mt_shell shell = mt_before_shell(command);
    int status = MT_NEXT(system)(shell.command);
    mt_after_shell(&shell);
    return status;
}

MT_EXPORT FILE *popen(const char *command, const char *mode) {
    struct mt_shell shell = mt_before_shell(command);
    FILE *stream = MT_NEXT(popen)(shell.command, mode);
    mt_after_shell(&shell);
    return mt_note_stream(MT_THIS_FRAME, "popen", stream);
}

MT_EXPORT int kill(pid_t pid, int number) {
    mt_before_signal(pid, number);
    return MT_NEXT(kill)(pid, number);
}

MT_EXPORT int killpg(pid_t group, int number) {
    mt_before_signal(0, number);
    return MT_NEXT(killpg)(group, number);
}

MT_EXPORT int sigqueue(pid_t pid, int number, const union sigval value) {
    mt_before_signal(pid, number);
    return MT_NEXT(sigqueue)(pid, number, value);
}

/* glibc has this from 2.36 on. It is only a system call, so it also works for a program that finds it under an older
 * glibc, through a weak reference. */
MT_EXPORT int pidfd_send_signal(int pidfd, int number, siginfo_t *information, unsigned flags) {
    return (int)syscall(SYS_pidfd_send_signal, pidfd, number, information, flags);
}
