#include "sys_signal_stack.h"

#include "sys_sandbox.h"

/* A handler of the program's that asks for a signal stack gets a lent one too, and may count on a thread's room. */
enum { STACK_BYTES = 1 << 20, MAX_LOANS = 256 };
enum { NOBODY, NEW_THREAD = -1 };

/* A loan passes to another thread once the kernel says that its owner is gone. A fork leaves its parent's loans alone,
 * since its own thread may have any of them. */
static MT_LARGE struct loan {
    int owner, pid;
    char *memory;
} loans[MAX_LOANS];

static bool is_lending;
static MT_TLS char *lent;

static struct loan *borrow(void) {
    int pid = mt_load(&is_lending) && !mt_load(&mt_may_be_sandboxed) ? mt_getpid() : 0;
    for (struct loan *loan = loans; pid && loan < loans + MAX_LOANS; loan++) {
        int owner = mt_load(&loan->owner);
        bool has_ended = owner > 0 && loan->pid == pid && mt_syscall(SYS_tgkill, pid, owner, 0) == -ESRCH;
        if ((owner != NOBODY && !has_ended) || !mt_cas(&loan->owner, &owner, NEW_THREAD))
            continue;
        loan->pid = pid;
        loan->memory = loan->memory ? loan->memory : mt_map_private(STACK_BYTES);
        return loan->memory ? loan : NULL;
    }
    return NULL;
}

static void install_if_none(void) {
    stack_t present = {0};
    mt_syscall(SYS_sigaltstack, 0, &present);
    if (present.ss_flags & SS_DISABLE)
        mt_syscall(SYS_sigaltstack, (&(stack_t){.ss_sp = lent, .ss_size = STACK_BYTES}), 0);
}

static __attribute__((noinline)) void take(struct loan *loan) {
    mt_store(&loan->owner, mt_gettid());
    lent = loan->memory;
    install_if_none();
}

void mt_lend_signal_stacks(void) {
    mt_store(&is_lending, true);
    struct loan *loan = borrow();
    if (loan)
        take(loan);
}

/* A new thread's start waits at the far end of its signal stack, where the scan finds the argument. */
static struct mt_thread_start *start_of(const struct loan *loan) {
    return (struct mt_thread_start *)loan->memory;
}

static void *start_thread(void *loan) {
    /* libc's record of a thread would have kept the argument reachable for as long as the thread runs. */
    static MT_TLS void *volatile argument;
    take(loan);
    argument = start_of(loan)->argument;
    start_of(loan)->argument = NULL;
    return start_of(loan)->function(argument);
}

struct mt_thread_start mt_start_with_signal_stack(struct mt_thread_start start) {
    struct loan *loan = borrow();
    if (!loan)
        return start;
    *start_of(loan) = start;
    return (struct mt_thread_start){start_thread, loan};
}

void mt_cancel_start(struct mt_thread_start start) {
    struct loan *loan = start.argument;
    if (start.function != start_thread)
        return;
    start_of(loan)->argument = NULL;
    mt_store(&loan->owner, NOBODY);
}

void mt_list_signal_stacks(void (*take_range)(uintptr_t start, uintptr_t end)) {
    for (const struct loan *loan = loans; loan < loans + MAX_LOANS; loan++)
        if (loan->memory)
            take_range((uintptr_t)loan->memory + mt_page_size(), (uintptr_t)loan->memory + STACK_BYTES);
}

void mt_hide_signal_stack(stack_t *before) {
    if (!lent)
        return;
    if (before && before->ss_sp == lent)
        *before = (stack_t){.ss_flags = SS_DISABLE};
    install_if_none();
}
