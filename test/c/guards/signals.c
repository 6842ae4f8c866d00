// Each case prints what it sees of its signals, and must print the same and end the same way with guards as without.
// Those whose names begin with "stale" also read one freed block, in read_stale.
#define _GNU_SOURCE
#include <errno.h>
#include <execinfo.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#pragma GCC diagnostic ignored "-Wunused-parameter"

static char *self, *volatile stale;
static volatile char *page;
static sigjmp_buf recovery;

// The first block of a site has a guard page.
static void make_stale(void) {
    stale = malloc(64);
    free(stale);
}

static __attribute__((noinline)) void read_stale(void) {
    (void)*(volatile char *)stale;
}

static unsigned long bits_of(const sigset_t *set) {
    return *(const unsigned long *)set;
}

static void show_mask(const char *when) {
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    printf("%s: mask %lx\n", when, bits_of(&mask));
}

static void show_action(int number) {
    struct sigaction action;
    sigaction(number, NULL, &action);
    const char *name = action.sa_handler == SIG_DFL ? "default" : action.sa_handler == SIG_IGN ? "ignored" : "handled";
    printf("%d: %s, flags %x, mask %lx\n", number, name, action.sa_flags, bits_of(&action.sa_mask));
}

static void change_mask(int how, int number) {
    sigset_t set;
    number ? sigemptyset(&set), sigaddset(&set, number) : sigfillset(&set);
    sigprocmask(how, &set, NULL);
}

static void install(int number, void (*handler)(int, siginfo_t *, void *), int flags, int blocks_all) {
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags};
    if (blocks_all)
        sigfillset(&action.sa_mask);
    sigaction(number, &action, NULL);
}

static void use_signal_stack(size_t bytes) {
    char *start = mmap(NULL, bytes + 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(start, 4096, PROT_NONE);
    sigaltstack(&(stack_t){.ss_sp = start + 4096, .ss_size = bytes}, NULL);
}

static void describe(int number, siginfo_t *information, void *context) {
    stack_t stack;
    void *frames[64];
    sigaltstack(NULL, &stack);
    printf("signal %d, code %d, %s, stack flags %d, %d frames\n", number, information->si_code,
           information->si_addr == page ? "at the page" : "elsewhere", stack.ss_flags,
           information->si_code > 0 ? backtrace(frames, 64) : 0);
    show_mask("in the handler");
}

static void mend(int number, siginfo_t *information, void *context) {
    describe(number, information, context);
    mprotect((void *)page, 4096, PROT_READ | PROT_WRITE);
}

static void escape(int number, siginfo_t *information, void *context) {
    describe(number, information, context);
    siglongjmp(recovery, 1);
}

static __attribute__((noinline)) void touch(void) {
    mprotect((void *)page, 4096, PROT_NONE);
    *page = 1;
}

static void in_thread(void *(*body)(void *), pthread_attr_t *attributes) {
    pthread_t thread;
    pthread_create(&thread, attributes, body, NULL);
    pthread_join(thread, NULL);
}

static void show_state(void) {
    show_action(SIGSEGV), show_action(SIGBUS), show_action(SIGABRT);
    show_mask("now");
}

static void flags(void) {
    const int all[] = {0, SA_ONSTACK, SA_NODEFER, SA_RESTART, SA_RESETHAND, SA_RESETHAND | SA_NODEFER | SA_ONSTACK};
    use_signal_stack(1 << 16);
    for (int i = 0; i < 12; i++) {
        install(SIGSEGV, mend, all[i / 2], i % 2);
        show_action(SIGSEGV);
        errno = EDOM;
        touch();
        printf("errno %d\n", errno);
        show_state();
    }
}

static void count(int number) {
    printf("got %d\n", number);
    show_mask("in the handler");
}

static void old_interfaces(void) {
    printf("%d\n", signal(SIGSEGV, count) == SIG_DFL), show_state(), raise(SIGSEGV);
    printf("%d\n", sysv_signal(SIGSEGV, count) == count), show_state(), raise(SIGSEGV), show_state();
    printf("%d\n", sigset(SIGSEGV, count) == SIG_DFL), show_state(), raise(SIGSEGV);
    printf("%d\n", sigset(SIGSEGV, SIG_HOLD) == count), show_state();
    printf("%d\n", sigset(SIGSEGV, count) == SIG_HOLD), show_state();
    sighold(SIGSEGV), show_state(), sigrelse(SIGSEGV), show_state();
    printf("%x\n", sigblock(1 << (SIGSEGV - 1))), printf("%x\n", sigsetmask(0));
    sigignore(SIGSEGV), show_state(), raise(SIGSEGV);
    printf("%d %d %d\n", signal(SIGSEGV, SIG_ERR) == SIG_ERR, sigset(0, count) == SIG_ERR, sighold(99));
}

static void wild_after_jumps(void) {
    install(SIGSEGV, escape, 0, 1);
    for (volatile int i = 0; i < 3; i++)
        if (!sigsetjmp(recovery, 1))
            touch();
    show_state();
    // Without its mask restored, the thread dies of the next fault.
    for (;;)
        if (!sigsetjmp(recovery, 0))
            touch();
}

static void pending(void) {
    sigset_t set;
    siginfo_t information;
    install(SIGSEGV, describe, 0, 0);
    change_mask(SIG_BLOCK, SIGSEGV);
    kill(getpid(), SIGSEGV);
    change_mask(SIG_BLOCK, SIGUSR1);
    sigpending(&set);
    printf("pending %lx\n", bits_of(&set));
    change_mask(SIG_UNBLOCK, SIGSEGV);
    change_mask(SIG_BLOCK, SIGSEGV);
    sigqueue(getpid(), SIGSEGV, (union sigval){.sival_int = 7});
    printf("waited for %d", sigwaitinfo(&set, &information));
    printf(" with %d\n", information.si_value.sival_int);
    raise(SIGSEGV);
    sigemptyset(&set);
    sigsuspend(&set);
    show_state();
}

static void sent(void) {
    raise(SIGSEGV);
}

static void sent_while_ignored(void) {
    signal(SIGSEGV, SIG_IGN);
    raise(SIGSEGV);
}

static void aborted(void) {
    signal(SIGABRT, count);
    abort();
}

static __attribute__((noinline)) int recurse(volatile int depth) {
    return depth < 0 ? 0 : recurse(depth + 1) + depth;
}

static void give_up(int number, siginfo_t *information, void *context) {
    (void)!write(1, "overflow\n", 9);
    abort();
}

static void stack_overflow(void) {
    setrlimit(RLIMIT_STACK, &(struct rlimit){1 << 20, 1 << 20});
    recurse(0);
}

static void stack_overflow_handled(void) {
    use_signal_stack(8192);
    install(SIGSEGV, give_up, SA_ONSTACK, 0);
    stack_overflow();
}

static void inheritance(void) {
    char *arguments[] = {self, "show_state", NULL}, command[4096];
    signal(SIGSEGV, SIG_IGN);
    change_mask(SIG_BLOCK, SIGSEGV);
    posix_spawn(NULL, self, NULL, NULL, arguments, environ), wait(NULL);
    snprintf(command, sizeof command, "exec %s show_state", self);
    printf("%d\n", system(command));
    execv("/nonexistent", arguments), show_state();
    execv(self, arguments);
}

// Python's subprocess resets the handlers of its vfork child.
static void vforked(void) {
    install(SIGSEGV, mend, 0, 0);
    if (vfork() == 0) {
        signal(SIGSEGV, SIG_IGN);
        change_mask(SIG_BLOCK, 0);
        execl(self, self, "show_state", NULL);
    }
    wait(NULL);
    show_state();
    touch();
}

static void *stale_in_thread(void *unused) {
    read_stale();
    show_mask("in the thread");
    return unused;
}

static void stale_with_handler(void) {
    install(SIGSEGV, mend, SA_RESETHAND, 0);
    errno = EDOM;
    read_stale();
    printf("errno %d\n", errno);
    touch();
}

static void stale_while_ignored(void) {
    signal(SIGSEGV, SIG_IGN);
    execl("/nonexistent", "", NULL);
    read_stale();
}

static void stale_in_blocked_thread(void) {
    change_mask(SIG_SETMASK, 0);
    in_thread(stale_in_thread, NULL);
}

// Programs that were built before glibc 2.32 ask for this version.
int old_pthread_sigmask(int, const sigset_t *, sigset_t *);
__asm__(".symver old_pthread_sigmask, pthread_sigmask@GLIBC_2.2.5");

static void stale_in_old_program(void) {
    sigset_t all;
    sigfillset(&all);
    old_pthread_sigmask(SIG_BLOCK, &all, NULL);
    read_stale();
}

static void stale_after_raw_call(void) {
    unsigned long all = -1, before = 0;
    printf("%ld\n", syscall(SYS_rt_sigprocmask, -1, page, NULL, sizeof all));
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, NULL, sizeof all);
    read_stale();
    syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &all, &before, sizeof all);
    printf("%lx\n", before);
}

static sem_t ticked;

static void stale_on_tick(union sigval unused) {
    read_stale();
    sem_post(&ticked);
}

// libc starts the thread with all signals blocked.
static void stale_in_timer_thread(void) {
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = stale_on_tick};
    sem_init(&ticked, 0, 0);
    timer_create(CLOCK_MONOTONIC, &event, &timer);
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL);
    sem_wait(&ticked);
}

static void stale_after_exec(void) {
    change_mask(SIG_SETMASK, 0);
    execl(self, self, "stale_while_ignored", NULL);
}

static void stale_on_signal(int number, siginfo_t *information, void *context) {
    read_stale();
    mprotect((void *)page, 4096, PROT_READ | PROT_WRITE);
}

static void stale_in_handler(void) {
    install(SIGUSR1, stale_on_signal, 0, 1);
    show_action(SIGUSR1);
    raise(SIGUSR1);
}

static void stale_in_own_segv_handler(void) {
    install(SIGSEGV, stale_on_signal, 0, 1);
    touch();
}

static void stale_in_ppoll(void) {
    sigset_t others;
    install(SIGUSR1, stale_on_signal, 0, 0);
    change_mask(SIG_BLOCK, SIGUSR1);
    raise(SIGUSR1);
    sigfillset(&others);
    sigdelset(&others, SIGUSR1);
    ppoll(NULL, 0, NULL, &others);
}

static void stale_on_small_signal_stack(void) {
    use_signal_stack((getauxval(AT_MINSIGSTKSZ) ?: 3584) + 1024);
    install(SIGSEGV, mend, SA_ONSTACK, 0);
    read_stale();
}

static void stale_on_small_thread_stack(void) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
    in_thread(stale_in_thread, &attributes);
}

static void stale_in_vfork_child(void) {
    if (vfork() == 0) {
        read_stale();
        _exit(0);
    }
    wait(NULL);
}

static void wild(void) {
    touch();
}

static void wild_while_blocked(void) {
    install(SIGSEGV, mend, 0, 0);
    change_mask(SIG_BLOCK, SIGSEGV);
    touch();
}

static void wild_while_ignored(void) {
    signal(SIGSEGV, SIG_IGN);
    touch();
}

static void raise_again(int number, siginfo_t *information, void *context) {
    signal(number, SIG_DFL);
    raise(number);
    puts("raised");
}

// As Catch2 does.
static void wild_raised_again(void) {
    install(SIGSEGV, raise_again, 0, 0);
    touch();
}

// As Python's faulthandler does.
static void wild_raised_at_once(void) {
    use_signal_stack(1 << 16);
    install(SIGSEGV, raise_again, SA_NODEFER | SA_ONSTACK, 0);
    touch();
}

// As the JVM does.
static void wild_then_abort(void) {
    install(SIGSEGV, give_up, 0, 1);
    touch();
}

static void mended_then_abort(void) {
    install(SIGSEGV, mend, 0, 0);
    touch();
    abort();
}

static void death_test(void) {
    int status;
    if (fork() == 0)
        touch();
    wait(&status);
    printf("status %x\n", status);
}

#define CASE(name)                                                                                                     \
    if (strcmp(arguments[1], #name) == 0)                                                                              \
        return name(), 0;

int main(int argument_count, char **arguments) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    setvbuf(stdout, NULL, _IONBF, 0);
    self = arguments[0];
    page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    make_stale();
    CASE(show_state) CASE(flags) CASE(old_interfaces) CASE(pending) CASE(sent) CASE(sent_while_ignored)
    CASE(aborted) CASE(stack_overflow) CASE(stack_overflow_handled) CASE(inheritance) CASE(vforked)
    CASE(mended_then_abort) CASE(death_test)
    CASE(stale_with_handler) CASE(stale_while_ignored) CASE(stale_in_blocked_thread) CASE(stale_in_old_program)
    CASE(stale_after_exec) CASE(stale_in_handler) CASE(stale_in_own_segv_handler) CASE(stale_in_ppoll)
    CASE(stale_on_small_signal_stack) CASE(stale_on_small_thread_stack) CASE(stale_in_vfork_child)
    CASE(stale_after_raw_call) CASE(stale_in_timer_thread)
    CASE(wild) CASE(wild_while_blocked) CASE(wild_while_ignored) CASE(wild_raised_again) CASE(wild_raised_at_once)
    CASE(wild_then_abort) CASE(wild_after_jumps)
    return 2;
}
