#include "life_share.h"

#include "libc_next.h"
#include "record_writer.h"
#include "sys_masks.h"
#include "sys_sandbox.h"

/* What the program has asked for. */
struct action {
    union {
        void (*disposition)(int);
        mt_handler *handler;
    };
    uint64_t mask;
    int flags;
    void (*restorer)(void);
};

/* A handler may read an action while another thread changes it, and a fork may come at any point. So there is no lock.
 * Each change takes the next of several copies. */
static struct shared {
    mt_claim *claim;
    mt_handler *in_place_of_default;
    const struct action *current;
    unsigned changes;
    struct action copies[4];
} shared[SIGSEGV + 1];

/* The function that the program's calls went to before they were hooked. */
static __typeof__(sigaction) *real_sigaction;

/* The thread that has called mt_replace_default. */
static int replacer;

void (*mt_call_handler)(int number, siginfo_t *information, void *interrupted, mt_handler *handler);

static void on_signal(int number, siginfo_t *information, void *interrupted);

bool mt_is_shared(int number) {
    return (unsigned)number < mt_count(shared) && shared[number].claim;
}

static bool is_function(const struct action *action) {
    return action->disposition != SIG_DFL && action->disposition != SIG_IGN;
}

/* The kernel blocks nothing for the handler, which can then tell what was blocked when the signal came. */
static void install(int number) {
    const struct action *action = mt_load(&shared[number].current);
    /* An overflow of the stack can be reported only from another. */
    int own_flags = SA_RESTART | (number == SIGSEGV && mt_injects_failures() ? SA_ONSTACK : 0);
    int flags = is_function(action) ? action->flags & (SA_ONSTACK | SA_RESTART) : own_flags;
    real_sigaction(number, &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = flags | SA_SIGINFO | SA_NODEFER},
                   NULL);
}

static void set_action(int number, struct action action) {
    struct shared *signal = &shared[number];
    struct action *copy = &signal->copies[mt_add(&signal->changes, 1) % mt_count(signal->copies)];
    *copy = action;
    mt_store(&signal->current, copy);
    install(number);
}

static struct action action_of(const struct sigaction *action) {
    uint64_t mask = mt_mask_in(&action->sa_mask) & ~mt_signal_bit(SIGKILL) & ~mt_signal_bit(SIGSTOP);
    return (struct action){{action->sa_handler}, mask, action->sa_flags, action->sa_restorer};
}

static bool is_installed(int number) {
    return (void *)mt_disposition_of(number).handler == (void *)on_signal;
}

/* A vfork child has actions of its own, but its parent's memory. */
static bool borrows_memory(void) {
    mt_is_tracking();
    return mt_gettid() != mt_recorded_tid() && mt_getpid() != mt_state.pid;
}

/* libc adds a flag and a function to every action, and a program that reads its action back finds them. */
static struct action as_libc_installs(int number, const struct sigaction *wanted) {
    struct action action = action_of(wanted);
    struct sigaction own;
    install(number);
    real_sigaction(number, NULL, &own);
    action.flags |= own.sa_flags & ~(SA_ONSTACK | SA_RESTART | SA_SIGINFO | SA_NODEFER);
    action.restorer = own.sa_restorer;
    return action;
}

int mt_change_action(int number, const struct sigaction *wanted, struct sigaction *before) {
    struct sigaction changed;
    bool is_kept_here = wanted && mt_is_shared(number) && !borrows_memory();
    if (wanted) {
        changed = *wanted;
        if (!is_kept_here)
            mt_put_mask(&changed.sa_mask, mt_kernel_mask(mt_mask_in(&changed.sa_mask)));
    }
    if (real_sigaction(number, wanted && !is_kept_here ? &changed : NULL, before) != 0)
        return -1;
    if (before && mt_is_shared(number) && before->sa_sigaction == on_signal) {
        struct action action = *mt_load(&shared[number].current);
        before->sa_handler = action.disposition;
        before->sa_flags = action.flags;
        before->sa_restorer = action.restorer;
        mt_put_mask(&before->sa_mask, action.mask);
    } else if (before) {
        mt_put_mask(&before->sa_mask, mt_program_mask(mt_mask_in(&before->sa_mask)));
    }
    /* The program may have read this library's handler by a raw system call, and be putting it back. */
    if (is_kept_here && changed.sa_sigaction == on_signal)
        install(number);
    else if (is_kept_here)
        set_action(number, as_libc_installs(number, &changed));
    return 0;
}

void mt_share_signal(int number, mt_claim *claim) {
    struct sigaction programs;
    if (!real_sigaction)
        real_sigaction = mt_symbol_in(mt_libc, "sigaction");
    mt_change_action(number, NULL, &programs);
    shared[number].claim = claim;
    set_action(number, action_of(&programs));
    mt_translates_masks |= number == SIGSEGV;
}

/* Makes a signal pending again, with the same information. Only the main thread may do that for the whole process. */
static void send_again(int number, siginfo_t *information) {
    int pid = mt_getpid();
    if (information->si_code > 0 || information->si_code == SI_TKILL)
        mt_syscall(SYS_rt_tgsigqueueinfo, pid, mt_gettid(), number, information);
    else if (mt_syscall(SYS_rt_sigqueueinfo, pid, number, information) != 0)
        mt_syscall(SYS_kill, pid, number);
}

/* The process dies as the handler returns, so that a core file shows the interrupted code. A sandbox may forbid
 * sending the signal with its information, and a fault comes again by itself, though a trap does not. */
void mt_take_default_action(int number, siginfo_t *information, ucontext_t *interrupted) {
    mt_remove_handler(number, SIG_DFL);
    mt_put_mask(&interrupted->uc_sigmask, ~mt_signal_bit(number));
    if (!mt_load(&mt_may_be_sandboxed))
        send_again(number, information);
    else if (information->si_code <= 0 || number == SIGTRAP)
        mt_syscall(SYS_tgkill, mt_getpid(), mt_gettid(), number);
}

static void ignore(int number, siginfo_t *information, void *interrupted) {
    (void)number, (void)information, (void)interrupted;
}

/* Does what the kernel would have done with a signal, and returns the handler that is still to be called, or NULL. */
static __attribute__((noinline)) mt_handler *deliver(int number, siginfo_t *information, ucontext_t *interrupted) {
    const struct shared *signal = &shared[number];
    uint64_t mask = mt_block_signals(), bit = mt_signal_bit(number);
    struct action action = *mt_load(&signal->current);
    /* An instruction's own signal cannot wait or be ignored. It also kills the first process of a PID namespace, which
     * is spared the default action of any other. */
    bool is_forced = information->si_code > 0;
    bool is_blocked = mt_program_mask(mask) & bit;
    bool is_fatal = is_forced ? is_blocked || !is_function(&action)
                              : !is_blocked && action.disposition == SIG_DFL && mt_getpid() != 1;
    mt_handler *substitute =
        is_fatal && mt_gettid() != mt_load(&replacer) ? mt_load(&signal->in_place_of_default) : NULL;
    if (signal->claim(information, interrupted, is_fatal && !substitute))
        return NULL;
    if (is_fatal) {
        if (!substitute)
            mt_take_default_action(number, information, interrupted);
        return substitute;
    }
    if (is_blocked) {
        mt_put_mask(&interrupted->uc_sigmask, mt_mask_in(&interrupted->uc_sigmask) | bit);
        send_again(number, information);
        return NULL;
    }
    if (!is_function(&action))
        return ignore;
    if (action.flags & SA_RESETHAND && !borrows_memory())
        set_action(number, (struct action){{SIG_DFL}, action.mask, action.flags, action.restorer});
    else if (action.flags & SA_RESETHAND)
        mt_remove_handler(number, SIG_DFL);
    mt_set_signal_mask(mask | mt_kernel_mask(action.mask | (action.flags & SA_NODEFER ? 0 : bit)));
    return action.handler;
}

/* The call is a jump, so the program's handler finds no frame of this library's between itself and the signal's, unless
 * mt_call_handler needs one. */
static void on_signal(int number, siginfo_t *information, void *interrupted) {
    mt_handler *handler = deliver(number, information, interrupted);
    if (handler && mt_call_handler && handler != mt_load(&shared[number].in_place_of_default))
        mt_call_handler(number, information, interrupted, handler);
    else if (handler)
        handler(number, information, interrupted);
}

bool mt_replace_default(int number, mt_handler *handler) {
    if (!mt_is_shared(number) || !is_installed(number))
        return false;
    mt_store(&replacer, mt_gettid());
    mt_store(&shared[number].in_place_of_default, handler);
    return true;
}

void mt_unshare_default(int number) {
    if (mt_is_shared(number) && mt_load(&shared[number].current)->disposition == SIG_DFL && is_installed(number))
        mt_remove_handler(number, SIG_DFL);
}

static bool is_ignored(int number) {
    return mt_is_shared(number) && mt_load(&shared[number].current)->disposition == SIG_IGN;
}

uint64_t mt_reveal_signals(void) {
    if (!real_sigaction)
        return 0;
    for (int number = 1; number < (int)mt_count(shared); number++)
        if (is_ignored(number) && is_installed(number))
            mt_remove_handler(number, SIG_IGN);
    return mt_reveal_mask();
}

void mt_resume_sharing(uint64_t mask) {
    if (!real_sigaction)
        return;
    for (int number = 1; number < (int)mt_count(shared); number++)
        if (is_ignored(number) && mt_disposition_of(number).handler == SIG_IGN)
            install(number);
    mt_set_signal_mask(mask);
}
