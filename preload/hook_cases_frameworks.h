/* Learns from a test framework which case it runs, with no change to the program.
 *
 * The frameworks have no common way to ask that, and a call into one could allocate or take a lock. So we only read
 * their memory, when they call some function of libc's that marks the start of a case. Whatever does not look as
 * expected leaves the case without a name. A program without a framework keeps its direct calls of libc. */
#pragma once

#include "hook_cases.h"
#include "libc_file.h"
#include "unwind_context.h"

/* Looks for the frameworks of C among the initial modules, which must all be relocated. */
void mt_watch_c_frameworks(void);

/* Each of these gets a call that its framework has made. */

/* `storage` is the variable Unity. `runs_one_test` says that the caller is known to return when its test is over. */
void mt_on_unity_setjmp(const struct mt_caller *caller, uintptr_t storage, bool runs_one_test);
/* `minor_version` is 15 for Check 0.15. */
void mt_on_check_setjmp(const struct mt_caller *caller, int minor_version);
void mt_on_check_child(const struct mt_caller *caller, int minor_version);
/* `handler` is the one that cmocka sets for SIGSEGV. */
void mt_on_cmocka_signal(const struct mt_caller *caller, uintptr_t handler);

/* These get every call of sigaltstack and __cxa_atexit, and look for Catch2 and GoogleTest themselves. */
void mt_on_signal_stack(const stack_t *wanted, const stack_t *before, uintptr_t return_address);
void mt_on_static_object(const void *object, void *module);

void mt_poll_gtest(struct mt_thread_writer *writer);

/* Call this before the record of an allocation is begun. */
MT_INLINE void mt_note_case(struct mt_thread_writer *writer) {
    if (mt_unlikely(mt_state.follows_cases)) {
        mt_poll_gtest(writer);
        mt_follow_case(writer);
    }
}
