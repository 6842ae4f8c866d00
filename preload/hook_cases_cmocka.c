/* cmocka runs a test in up to three phases: its setup, itself and its teardown. One function runs each phase, and the
 * fixtures of groups too. It sets a handler for SIGSEGV before the phase, and restores the old one after it. Its frame
 * has the argument for the phase, `void **state`, which for a test points into cmocka's record of that test. */
#include "hook_cases_frameworks.h"

/* Indexes of words in a CMUnitTest, and that of the pointer to it, as seen from `state`. */
enum { TEST_NAME, TEST_FUNCTION, TEST_SETUP, TEST_TEARDOWN, STATE_TEST = -1 };

/* The frame may also have the `state` of the previous test, so we must know when that one is over. */
static struct run {
    uintptr_t state, test, name;
    int phases_left;
} running;

/* Returns a run with no phases if the word is not the `state` of a test. */
static struct run run_of(struct mt_peeker *peeker, uintptr_t state) {
    struct run run = {state, mt_peek(peeker, state, STATE_TEST), 0, 0};
    for (int field = TEST_FUNCTION; field <= TEST_TEARDOWN; field++) {
        struct mt_module module;
        uintptr_t function = mt_peek(peeker, run.test, field);
        if (function && !mt_find_module(function, &module))
            return (struct run){0};
        run.phases_left += function != 0;
    }
    run.name = mt_peek(peeker, run.test, TEST_NAME);
    return mt_peek_length(peeker, run.name, 1) ? run : (struct run){0};
}

static bool is_same(struct run a, struct run b) {
    return a.state == b.state && a.test == b.test && a.name == b.name;
}

/* Returns the run that the frame's phase belongs to. It has no phases if there is none, or if there is doubt. */
static struct run find_run(const struct mt_caller *caller, struct mt_range stack) {
    struct mt_peeker peeker = {0};
    struct run found = {0};
    bool has_running = false;
    for (const uintptr_t *word = caller->sp; word < caller->return_slot; word++) {
        /* The `state` of a group's fixture is a local variable, whereas the records are on the heap. */
        struct run run = mt_within(stack, *word) ? (struct run){0} : run_of(&peeker, *word);
        if (!run.phases_left)
            continue;
        if (is_same(run, running))
            has_running = true;
        else if (found.phases_left && !is_same(run, found))
            return (struct run){0};
        else
            found = run;
    }
    return !found.phases_left && has_running ? running : found;
}

static void begin_phase(struct mt_thread_writer *writer, const struct mt_caller *caller) {
    struct mt_case next = {.return_slot = caller->return_slot};
    struct run run = find_run(caller, writer->unwinder.stack);
    if (run.phases_left) {
        running = run;
        running.phases_left--;
        mt_append_c_string(&next, &(struct mt_peeker){0}, run.name);
    }
    mt_run_case(writer, &next);
}

void mt_on_cmocka_signal(const struct mt_caller *caller, uintptr_t handler) {
    static uintptr_t own_handler;
    own_handler = own_handler ? own_handler : handler;
    struct mt_thread_writer *writer = mt_enter(MT_THIS_FRAME);
    if (!writer)
        return;
    if (handler == own_handler)
        begin_phase(writer, caller);
    else if (!running.phases_left)
        mt_run_case(writer, &(struct mt_case){0});
    mt_leave(writer);
}
