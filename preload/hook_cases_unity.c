/* Unity's runners set Unity.CurrentTestName, and then call setjmp before setUp and again before tearDown. They never
 * clear the name, so the case lasts until the runner returns. A runner that is a macro, or is inlined, may be part of
 * main. Nothing shows when its tearDown is over, so there the case ends before it. */
#include <string.h>

#include "arch_code.h"
#include "hook_cases_frameworks.h"

/* The index of the word CurrentTestName. Those after it depend on how Unity is configured. */
enum { CURRENT_TEST_NAME = 1 };
/* The instructions that set up a call of UnityTestRunner take less than this. */
enum { MAX_CALL_BYTES = 128 };

/* With -v, the runner of fixtures prints the name and clears it at once. The name is a literal, which the runner's
 * caller has just passed to it. */
static uintptr_t find_fixture_name(struct mt_peeker *peeker, uintptr_t return_address) {
    static const char prefix[] = "TEST(";
    if (!mt_readable(return_address - 1) || !mt_readable(return_address - MAX_CALL_BYTES - MT_CODE_MARGIN))
        return 0;
    for (uintptr_t end = return_address - 1; end > return_address - MAX_CALL_BYTES; end--) {
        /* What lies before another call may be the name of another test. */
        if (mt_readable(mt_address_called_before(end)))
            return 0;
        uintptr_t text = mt_address_loaded_before(end);
        if (mt_peek_length(peeker, text, sizeof prefix) == sizeof prefix &&
            memcmp((const char *)text, prefix, strlen(prefix)) == 0)
            return text;
    }
    return 0;
}

void mt_on_unity_setjmp(const struct mt_caller *caller, uintptr_t storage, bool runs_one_test) {
    static const uintptr_t *runner_slot;
    static uintptr_t runner_return, runner_name;
    struct mt_peeker peeker = {0};
    uintptr_t name = mt_peek(&peeker, storage, CURRENT_TEST_NAME);
    bool is_same_name = name == runner_name;
    /* A test may use TEST_PROTECT itself, further down the stack. */
    if (is_same_name && caller->return_slot < runner_slot &&
        mt_peek(&peeker, (uintptr_t)runner_slot, 0) == runner_return)
        return;
    runner_slot = caller->return_slot;
    runner_return = *runner_slot;
    runner_name = name;
    struct mt_case next = {.return_slot = runner_slot, .guard = (uintptr_t)runner_slot};
    if (runs_one_test)
        mt_append_c_string(&next, &peeker, name ? name : find_fixture_name(&peeker, runner_return));
    else if (!is_same_name)
        mt_append_c_string(&next, &peeker, name);
    mt_enter_case(&next);
}
