#include "sys_sandbox.h"

#include <sys/prctl.h>

bool mt_may_be_sandboxed, mt_has_own_filter;

/* A process without privileges must give up new ones before it can install a seccomp filter, by whatever call. */
void mt_note_prctl(int option, long argument) {
    if (option == PR_SET_NO_NEW_PRIVS || option == PR_SET_SECCOMP)
        mt_store(&mt_may_be_sandboxed, true);
    if (option == PR_SET_SECCOMP && argument)
        mt_store(&mt_has_own_filter, true);
}
