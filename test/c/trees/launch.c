// Loses a block, and then starts the program argv[2], with the argument "leak", by the function that argv[1] names.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/syscall.h>

#include "common.h"

LOSER(lose_in_launcher, 60)

static void replace(const char *how, char **argv) {
    char *path = argv[0];
    if (is(how, "execve"))
        execve(path, argv, environ);
    if (is(how, "execv"))
        execv(path, argv);
    if (is(how, "execvp"))
        execvp(path, argv);
    if (is(how, "execvpe"))
        execvpe(path, argv, environ);
    if (is(how, "execl"))
        execl(path, path, argv[1], NULL);
    if (is(how, "execlp"))
        execlp(path, path, argv[1], NULL);
    if (is(how, "execle"))
        execle(path, path, argv[1], NULL, environ);
    if (is(how, "fexecve"))
        fexecve(open(path, O_RDONLY | O_CLOEXEC), argv, environ);
#if __GLIBC_PREREQ(2, 34)
    if (is(how, "execveat"))
        execveat(AT_FDCWD, path, argv, environ, 0);
#endif
    // libc's own definition of syscall passes the hooks by.
    if (is(how, "raw execve"))
        ((long (*)(long, ...))dlsym(dlopen("libc.so.6", RTLD_LAZY), "syscall"))(SYS_execve, path, argv, environ);
}

int main(int argc, char **argv) {
    CHECK(argc == 3);
    char *how = argv[1], *arguments[] = {argv[2], "leak", NULL}, *nothing[] = {NULL}, line[4096];
    pid_t child;
    lose_in_launcher();
    if (is(how, "fork") || is(how, "cleared")) {
        if ((child = fork()) == 0)
            _exit(execve(argv[2], arguments, is(how, "fork") ? environ : nothing));
        reap(child, 0);
    } else if (is(how, "vfork")) {
        if ((child = vfork()) == 0)
            _exit(execv(argv[2], arguments));
        reap(child, 0);
    } else if (is(how, "posix_spawn") || is(how, "posix_spawnp")) {
        CHECK((is(how, "posix_spawn") ? posix_spawn : posix_spawnp)(&child, argv[2], NULL, NULL, arguments, environ) ==
              0);
        reap(child, 0);
    } else if (is(how, "system")) {
        CHECK(system(argv[2]) == 0);
    } else if (is(how, "popen")) {
        FILE *output = popen(argv[2], "r");
        CHECK(output && fgets(line, sizeof line, output) && pclose(output) == 0);
        fputs(line, stdout);
    } else {
        replace(how, arguments);
        puts(strerror(errno));
    }
    return 0;
}
