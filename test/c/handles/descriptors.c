// Opens and closes descriptors in ways that could mislead the hooks. Each leak is opened by leave_open.
#include "scenes.h"

#include <dirent.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <ucontext.h>

enum { CLOSE_RANGE = 436, MARK_ONLY = 4, INHERITED = 9 };

APART int open_null(void) {
    int descriptor = open("/dev/null", O_RDONLY);
    CHECK(descriptor > 2);
    return descriptor;
}

APART int leave_open(void) {
    int descriptor = open("/dev/zero", O_RDONLY);
    CHECK(descriptor > 2);
    return descriptor;
}

static void reopen_unseen(int descriptor, const char *path) {
    CHECK(unseen(SYS_open, (long)path, O_RDONLY, 0) == descriptor);
}

SCENE(never_allocates) {
    leave_open();
    _exit(0);
}

SCENE(closed_unseen) {
    leave_open();
    CHECK(unseen(SYS_close, open_null(), 0, 0) == 0);
}

SCENE(reused_unseen) {
    int descriptor = open_null();
    CHECK(unseen(SYS_close, descriptor, 0, 0) == 0);
    reopen_unseen(descriptor, "/dev/full");
    leave_open();
}

SCENE(same_file_reused) {
    int descriptor = open_null();
    close(descriptor);
    reopen_unseen(descriptor, "/dev/null");
    descriptor = open_null();
    syscall(SYS_close, descriptor);
    reopen_unseen(descriptor, "/dev/null");
    descriptor = open_null();
    if (syscall(CLOSE_RANGE, descriptor, ~0U, 0) != 0)
        close(descriptor);
    reopen_unseen(descriptor, "/dev/null");
    syscall(CLOSE_RANGE, leave_open(), ~0U, MARK_ONLY);
}

SCENE(redirects) {
    int null = open_null();
    CHECK(dup2(null, 0) == 0 && close(1) == 0 && open("/dev/null", O_WRONLY) == 1 && freopen("log", "w", stderr));
    close(null);
    CHECK(fdopen(INHERITED, "r") && fdopen(leave_open(), "r"));
}

SCENE(replaces) {
    int from = open_null();
    CHECK(dup2(from, open_null()) > 0 && close(from) == 0);
}

SCENE(forks) {
    int parents = open_null();
    pid_t child = fork();
    if (child == 0) {
        leave_open();
        exit(0);
    }
    reap(child, 0);
    close(parents);
}

SCENE(execs) {
    open_null();
    execl("/proc/self/exe", "descriptors", "never_allocates", NULL);
    CHECK(!"exec");
}

SCENE(vforks) {
    int kept = leave_open();
    pid_t child = vfork();
    if (child == 0) {
        close(kept);
        dup2(INHERITED, kept);
        dup2(kept, INHERITED);
        _exit(0);
    }
    reap(child, 0);
}

SCENE(undumpable) {
    CHECK(prctl(PR_SET_DUMPABLE, 0) == 0);
    reused_unseen();
    unseen(SYS_close, open_null(), 0, 0);
}

SCENE(drops_privileges) {
    CHECK(setuid(65534) == 0);
    reused_unseen();
}

static void forbid(unsigned number) {
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, code}) == 0);
}

SCENE(sandboxed) {
    forbid(SYS_fstat);
    forbid(SYS_newfstatat);
    close(open_null());
    closed_unseen();
}

SCENE(hidden) {
    CHECK(prctl(PR_SET_DUMPABLE, 0) == 0);
    sandboxed();
}

SCENE(killed) {
    open_null();
    raise(SIGKILL);
}

void __lsan_do_leak_check(void) __attribute__((weak));

SCENE(checks_early) {
    int descriptor = open_null();
    __lsan_do_leak_check();
    close(descriptor);
    leave_open();
}

SCENE(waits) {
    leave_open();
    await_test("opened");
}

SCENE(keeps_errno) {
    char text[1];
    DIR *volatile none = NULL;
    errno = 0;
    CHECK(open("/no/such/file", O_RDONLY) == -1 && errno == ENOENT && close(77) == -1 && errno == EBADF);
    CHECK(!fopen("/dev/null/file", "r") && errno == ENOTDIR && closedir(none) == -1 && errno == EINVAL);
    errno = EDOM;
    CHECK(!close(open_null()) && !fclose(fmemopen(text, 1, "r")) && !fclose(fopen("/dev/null", "r")) && leave_open());
    CHECK(errno == EDOM);
}

static void clean_up(void *descriptor) {
    close((int)(intptr_t)descriptor);
}

static void *receive_for_ever(void *socket) {
    pthread_cleanup_push(clean_up, socket);
    recvmsg((int)(intptr_t)socket, &(struct msghdr){0}, 0);
    pthread_cleanup_pop(0);
    return NULL;
}

SCENE(cancels) {
    int pair[2];
    pthread_t thread;
    void *result;
    CHECK(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair) == 0);
    CHECK(pthread_create(&thread, NULL, receive_for_ever, (void *)(intptr_t)pair[0]) == 0);
    CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
    close(pair[1]);
    leave_open();
}

static char *handler_frame;

static void open_in_handler(int number) {
    handler_frame = __builtin_frame_address(0);
    close(open_null());
}

// The second signal stack leaves the handler only what it needs natively, and a guard lies below.
SCENE(small_signal_stack) {
    enum { PAGE = 4096, BYTES = 16 * PAGE, HANDLER_BYTES = 512 };
    static char *memory;
    memory = mmap(NULL, PAGE + BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(memory, PAGE, PROT_NONE) == 0);
    stack_t stack = {memory + PAGE, 0, BYTES};
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = open_in_handler, .sa_flags = SA_ONSTACK}, NULL);
    CHECK(sigaltstack(&stack, NULL) == 0 && raise(SIGUSR1) == 0);
    stack.ss_size = (size_t)(memory + PAGE + BYTES - handler_frame) + HANDLER_BYTES;
    if (sigaltstack(&stack, NULL) == 0)
        raise(SIGUSR1);
    leave_open();
}

SCENE(loses_directory) {
    CHECK(opendir("/"));
    exit(0);
}

static void run_coroutine(void (*body)(void), size_t bytes) {
    enum { SPARE_BYTES = 4096 };
    static char memory[1 << 16];
    static ucontext_t caller, callee;
    getcontext(&callee);
    callee.uc_stack = (stack_t){memory + SPARE_BYTES, 0, bytes};
    callee.uc_link = &caller;
    makecontext(&callee, body, 0);
    swapcontext(&caller, &callee);
    for (int i = 0; i < SPARE_BYTES; i++)
        CHECK(memory[i] == 0);
}

static void open_and_close(void) {
    close(open_null());
}

SCENE(tiny_coroutine) {
    leave_open();
    run_coroutine(open_and_close, 768);
}

SCENE(coroutine) {
    run_coroutine(closed_unseen, 16 << 10);
}

static void *open_in_thread(void *unused) {
    leave_open();
    return NULL;
}

SCENE(in_thread) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, open_in_thread, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

static void *open_and_wait(void *barrier) {
    open_and_close();
    pthread_barrier_wait(barrier);
    for (;;)
        pause();
    return NULL;
}

// Each thread has made its calls before the next one needs a stack.
SCENE(crowd) {
    static pthread_barrier_t barrier;
    pthread_attr_t small;
    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, 2);
    CHECK(pthread_attr_init(&small) == 0 && pthread_attr_setstacksize(&small, 64 << 10) == 0);
    for (int i = 0; i < 200; i++) {
        CHECK(pthread_create(&thread, &small, open_and_wait, &barrier) == 0);
        pthread_barrier_wait(&barrier);
    }
    leave_open();
}
