#include "libc_forks.h"

#include <sched.h>

#include "libc_rebind.h"
#include "sys_wipe.h"

static long (*real_syscall)(long, ...);

static bool copies_memory(long number, long first) {
    enum { CLONE3 = 435 };
    /* The arguments of clone3 are in a structure that starts with the flags. */
    return number == SYS_fork || (number == SYS_clone && !(first & CLONE_VM)) ||
           (number == CLONE3 && !(*(const uint64_t *)first & CLONE_VM));
}

static long syscall_and_wipe(long number, long a, long b, long c, long d, long e, long f) {
    long result = real_syscall(number, a, b, c, d, e, f);
    if (result == 0 && copies_memory(number, a))
        mt_wipe_by_hand();
    return result;
}

void mt_wipe_in_libc_forks(void) {
    /* A child runs its handlers in the order of their registration, so ours comes before any that could allocate. */
    __typeof__(&__register_atfork) register_handlers = mt_symbol_in(mt_libc, "__register_atfork");
    register_handlers(NULL, NULL, mt_wipe_by_hand, NULL);

    const struct mt_rebinding rebinding = {"syscall", syscall_and_wipe};
    real_syscall = mt_symbol_in(mt_libc, "syscall");
    mt_rebind_references(mt_libc, &rebinding, 1);
    mt_rebind_definitions(mt_libc, &rebinding, 1);
}
