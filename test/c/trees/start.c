// Usage: start HOW PROGRAM [VARIABLE...]
//
// Starts a program by the function that HOW names, with exactly these variables. HOW may begin with "threaded " or
// "filtered ". Without arguments, it lists the functions that this libc has.
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <spawn.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "common.h"

static char *path, **arguments, **variables;

static void by_execve(void) {
    execve(path, arguments, variables);
}
static void by_execv(void) {
    execv(path, arguments);
}
static void by_execvp(void) {
    execvp(path, arguments);
}
static void by_execvpe(void) {
    execvpe(path, arguments, variables);
}
static void by_execl(void) {
    execl(path, path, NULL);
}
static void by_execlp(void) {
    execlp(path, path, NULL);
}
static void by_execle(void) {
    execle(path, path, NULL, variables);
}
static void by_fexecve(void) {
    fexecve(open(path, O_PATH), arguments, variables);
}
static void by_syscall(void) {
    syscall(SYS_execve, path, arguments, variables);
}
static void by_syscall_at(void) {
    syscall(SYS_execveat, AT_FDCWD, path, arguments, variables, 0);
}

static void await_child(void) {
    int status;
    CHECK(wait(&status) > 0 && WIFEXITED(status));
    exit(WEXITSTATUS(status));
}

static void by_fork(void) {
    if (fork() == 0)
        _exit(execve(path, arguments, variables));
    await_child();
}

static void by_vfork(void) {
    if (vfork() == 0)
        _exit(execve(path, arguments, variables));
    await_child();
}

#define DEFINE_SPAWN(name)                                                                                             \
    static void by_##name(void) {                                                                                      \
        int child;                                                                                                     \
        CHECK(name(&child, path, NULL, NULL, arguments, variables) == 0);                                              \
        await_child();                                                                                                 \
    }
DEFINE_SPAWN(posix_spawn)
DEFINE_SPAWN(posix_spawnp)
#if __GLIBC_PREREQ(2, 39)
DEFINE_SPAWN(pidfd_spawn)
DEFINE_SPAWN(pidfd_spawnp)
#endif

// The quotes and the dollar must reach the shell as they are.
static const char *command(void) {
    static char text[4096];
    snprintf(text, sizeof text, "[ \"$0\" = 'sh' ] && '%s'", path);
    return text;
}

static void by_system(void) {
    int status = system(command());
    CHECK(environ == variables);
    exit(WEXITSTATUS(status));
}

static void by_popen(void) {
    FILE *output = popen(command(), "r");
    CHECK(output && environ == variables);
    for (int c; (c = getc(output)) != EOF;)
        putchar(c);
    int status = pclose(output);
    exit(WEXITSTATUS(status));
}

#define WAY(name)                                                                                                      \
    { #name, by_##name }
static const struct {
    const char *name;
    void (*start)(void);
} ways[] = {
    WAY(execve),      WAY(execv),        WAY(execvp),  WAY(execvpe),    WAY(execl), WAY(execlp),
    WAY(execle),      WAY(fexecve),      WAY(syscall), WAY(syscall_at), WAY(fork),  WAY(vfork),
    WAY(posix_spawn), WAY(posix_spawnp), WAY(system),  WAY(popen),
#if __GLIBC_PREREQ(2, 39)
    WAY(pidfd_spawn), WAY(pidfd_spawnp),
#endif
};

static void *idle(void *unused) {
    for (;;)
        pause();
    return unused;
}

// From now on, this process and its children are killed if they make a socket or ask for their user.
static void install_filter(void) {
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_socket, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getuid, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL),
    };
    struct sock_fprog filter = {sizeof code / sizeof *code, code};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
          syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter) == 0);
}

int main(int argc, char **argv) {
    size_t count = sizeof ways / sizeof *ways;
    if (argc < 3) {
        for (size_t i = 0; i < count; i++)
            say(ways[i].name);
        return 0;
    }
    pthread_t thread;
    if (strstr(argv[1], "threaded "))
        CHECK(pthread_create(&thread, NULL, idle, NULL) == 0);
    if (strstr(argv[1], "filtered "))
        install_filter();
    const char *how = strchr(argv[1], ' ') ? strchr(argv[1], ' ') + 1 : argv[1];
    path = argv[2];
    arguments = (char *[]){path, NULL};
    environ = variables = argv + 3;
    for (size_t i = 0; i < count; i++)
        if (is(how, ways[i].name))
            ways[i].start();
    perror(how);
    return 99;
}
