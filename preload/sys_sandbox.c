#include "sys_sandbox.h"

#include <sys/prctl.h>
#include <sys/resource.h>

#include "arch.h"

bool mt_may_be_sandboxed, mt_has_own_filter;

/* A process without privileges must give up new ones before it can install a seccomp filter, by whatever call. */
void mt_note_prctl(int option, long argument) {
    if (option == PR_SET_NO_NEW_PRIVS || option == PR_SET_SECCOMP)
        mt_store(&mt_may_be_sandboxed, true);
    if (option == PR_SET_SECCOMP && argument)
        mt_store(&mt_has_own_filter, true);
}

bool mt_is_unfiltered(void) {
    static enum { UNKNOWN, UNFILTERED, FILTERED } state;
    if (mt_load(&mt_may_be_sandboxed))
        return false;
    if (mt_load(&state) == UNKNOWN)
        mt_store(&state, mt_syscall(SYS_prctl, PR_GET_SECCOMP) == 0 ? UNFILTERED : FILTERED);
    return mt_load(&state) == UNFILTERED;
}

bool mt_has_address_space_to_spare(void) {
    struct rlimit limit = {0, 0};
    return !mt_load(&mt_may_be_sandboxed) && mt_syscall(SYS_prlimit64, 0, RLIMIT_AS, 0, &limit) == 0 &&
           limit.rlim_cur == RLIM_INFINITY;
}
