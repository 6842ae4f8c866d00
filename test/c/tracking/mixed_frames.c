// Loses a block under functions of which only some have a frame pointer. `bare` has none and leaves the register alone,
// so that it still points to the frame of `outer`. To follow it from there would make main the caller of `bare`.
// With an argument, the program first forbids itself to open files.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "../trees/common.h"

#define FRAMED __attribute__((noinline, optimize("no-omit-frame-pointer"))) static void
#define BARE __attribute__((noinline, optimize("omit-frame-pointer"))) static void
#define NO_TAIL_CALL __asm__ volatile("" : : : "memory")

FRAMED inner(void) {
    sink = malloc(10);
    sink = NULL;
}

BARE bare(void) {
    inner();
    NO_TAIL_CALL;
}

FRAMED outer(void) {
    bare();
    NO_TAIL_CALL;
}

static void forbid_opening(void) {
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, code}) == 0);
}

int main(int argc, char **argv) {
    if (argc > 1 && argv[1])
        forbid_opening();
    outer();
    return 0;
}
