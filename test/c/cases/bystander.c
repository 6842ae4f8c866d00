/* Programs with no test framework, which do some of what the frameworks do. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <memtrack.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "lose.h"

enum { PAGE = 4096 };

int __cxa_atexit(void (*handler)(void *), void *argument, void *module);

static void ignore(void *unused) {
    (void)unused;
}

static void *map_page(void) {
    return mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

/* The object has the outline of GoogleTest's UnitTest, but its other half goes away early. */
static void register_look_alike(void) {
    static struct pool {
        long users;
        pthread_mutex_t lock;
        long counts[2];
        struct arena {
            size_t bytes;
            struct pool *pool;
            int flags, descriptor;
        } *arena;
    } pool = {.users = 1};
    pool.arena = map_page();
    *pool.arena = (struct arena){PAGE, &pool, 0, -1};
    __cxa_atexit(ignore, &pool, NULL);
    munmap(pool.arena, PAGE);
}

static void register_guarded_secret(void) {
    void *secret = map_page();
    __cxa_atexit(ignore, secret, NULL);
    mprotect(secret, PAGE, PROT_NONE);
    __cxa_atexit(ignore, secret, NULL);
}

/* No function of libc's shows this call to memtrack. */
static long call_kernel(long number, long first, long second, const void *third) {
    register long fourth __asm__("r10") = 0, fifth __asm__("r8") = 0;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third), "r"(fourth), "r"(fifth)
                     : "rcx", "r11", "memory");
    return number;
}

static const struct sock_fprog *killing_on_open(void) {
    static struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    static const struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    return &filter;
}

static void set_signal_stack_in_sandbox(void) {
    static char room[32 << 10];
    static stack_t before;
    call_kernel(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1, NULL);
    call_kernel(SYS_prctl, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, killing_on_open());
    sigaltstack(&(stack_t){.ss_sp = room, .ss_size = sizeof room}, &before);
}

static void begin_case_in_sandbox(const char *call) {
    lose_in_thread(102);
    call_kernel(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1, NULL);
    if (strcmp(call, "prctl") == 0)
        syscall(SYS_prctl, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, killing_on_open());
    else
        syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, killing_on_open());
    memtrack_set_test(call);
}

int main(int argc, char **argv) {
    if (argc != 2)
        return 2;
    if (strcmp(argv[1], "look-alike") == 0)
        register_look_alike();
    if (strcmp(argv[1], "guarded") == 0)
        register_guarded_secret();
    if (strcmp(argv[1], "sandbox") == 0)
        set_signal_stack_in_sandbox();
    if (strcmp(argv[1], "prctl") == 0 || strcmp(argv[1], "seccomp") == 0)
        begin_case_in_sandbox(argv[1]);
    lose(101);
    return 0;
}
