// A program with threads has a filter kill it if it opens a file, and then exits while a thread still runs.
// cflags: -O1 -g -pthread -fno-builtin
// expect: none
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static pthread_barrier_t started;

static void *hold_a_block(void *unused)
{
    void *volatile block = malloc(40);
    pthread_barrier_wait(&started);
    while (block)
        pause();
    return unused;
}

int main(void)
{
    enum { KILL_PROCESS = 0x80000000U };
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    pthread_t thread;
    pthread_barrier_init(&started, NULL, 2);
    pthread_create(&thread, NULL, hold_a_block, NULL);
    pthread_barrier_wait(&started);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){sizeof rules / sizeof *rules, rules});
    puts("ok");
    return 0;
}
