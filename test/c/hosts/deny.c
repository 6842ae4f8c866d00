// Runs argv[2] and the rest under a seccomp filter that fails the system calls that argv[1] lists, and as a subreaper
// if that lists "orphans". With "fatal" in the list, the filter kills whoever makes such a call.
#define _GNU_SOURCE
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "../trees/common.h"

static int fatal;

// Lets a debugger attach, but not write the debug registers.
static void deny_watchpoints(void) {
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ptrace, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[0])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PTRACE_POKEUSER, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EIO),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){6, code}) == 0);
}

static void deny(unsigned number) {
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, fatal ? SECCOMP_RET_KILL_PROCESS : SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, code}) == 0);
    CHECK(fatal || (syscall(number, -1, 0, 0, 0, 0, 0) < 0 && errno == EPERM));
}

int main(int argc, char **argv) {
    enum { PIDFD_OPEN = 434 };
    CHECK(argc > 2 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    fatal = strstr(argv[1], "fatal") != NULL;
    if (strstr(argv[1], "perf_event_open"))
        deny(SYS_perf_event_open);
    if (strstr(argv[1], "ptrace"))
        deny(SYS_ptrace);
    if (strstr(argv[1], "watchpoints"))
        deny_watchpoints();
    if (strstr(argv[1], "process_vm_readv"))
        deny(SYS_process_vm_readv);
    if (strstr(argv[1], "pidfd_open"))
        deny(PIDFD_OPEN);
    if (strstr(argv[1], "memfd_create"))
        deny(SYS_memfd_create);
    if (strstr(argv[1], "orphans"))
        CHECK(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
    CHECK(execvp(argv[2], argv + 2) == 0);
}
