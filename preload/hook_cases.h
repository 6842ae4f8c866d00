/* Tells the collector in which test case each block is allocated. The files hook_cases_*.c learn that from the test
 * frameworks, and a program can say it through memtrack.h. Sampled runs have no cases.
 *
 * A case has two kinds of thread: its runner, which began it, and those that are started while it runs. Any other
 * thread may be working for this case, for an earlier one or for none, so its blocks get no name. */
#pragma once

#include "libc_next.h"
#include "record_writer.h"
#include "sys_peek.h"

struct mt_case {
    /* Empty for no case. */
    char name[MT_MAX_CASE_BYTES + 1];
    /* The next two are for a framework that does not show when a case ends. The runner is in the case only while it is
     * inside the call whose return address lies here. */
    const uintptr_t *return_slot;
    /* A new thread joins the case only while this word keeps its present value. */
    uintptr_t guard;
};

static inline bool mt_may_name_cases(void) {
    return mt_is_on() && !mt_state.sampled && !mt_bypass;
}

/* Makes the calling thread the runner of a case, or of none. Its present case may be given again, with another slot. */
void mt_run_case(struct mt_thread_writer *writer, const struct mt_case *next);
/* The same, for a caller that holds no writer. */
void mt_enter_case(const struct mt_case *next);
/* Writes the record that must precede an allocation if the thread's case has changed. */
void mt_follow_case(struct mt_thread_writer *writer);

/* These add text of the program's to a case's name. They return false if there is none at the address. */
bool mt_append_c_string(struct mt_case *to, struct mt_peeker *peeker, uintptr_t text);
/* Also sets *end to the address after the std::string. */
bool mt_append_cxx_string(struct mt_case *to, struct mt_peeker *peeker, uintptr_t string, uintptr_t *end);
void mt_append_text(struct mt_case *to, const char *text);
