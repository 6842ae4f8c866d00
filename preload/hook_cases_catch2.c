/* Catch2 sets a signal stack before it constructs a test's fixture, and restores the old one after the test. Its
 * RunContext is further up the stack, and one of its first members points to the tracker of the test case, which has
 * the name. Their places differ between versions, so both objects are known by their tables of virtual functions. */
#include "hook_cases_frameworks.h"

enum { RUN_CONTEXT, TRACKER };
enum { MAX_CONTEXT_DISTANCE = 8192, MAX_TRACKER_INDEX = 24 };
/* Catch2 asks for 32 KiB, or for the little more that the processor needs. */
enum { MAX_STACK_BYTES = 64 << 10 };

/* The classes of the module that last set a signal stack. */
static const struct link_map *searched;
static struct mt_wanted_symbol classes[] = {
    [RUN_CONTEXT] = {.name = "_ZTVN5Catch10RunContextE"},
    [TRACKER] = {.name = "_ZTVN5Catch16TestCaseTracking14SectionTrackerE"},
};
/* Where Catch2 keeps the old signal stack during a test. */
static const stack_t *saved_stack;

static bool has_catch2(uintptr_t code) {
    struct mt_module module;
    if (!mt_find_module(code, &module))
        return false;
    if (mt_swap(&searched, module.map) != module.map && !classes[TRACKER].range.end &&
        !mt_find_exported(module.map, classes, mt_count(classes)))
        mt_find_in_file(module.map, classes, mt_count(classes));
    return classes[RUN_CONTEXT].range.end && classes[TRACKER].range.end;
}

/* An object's first word points past the two words with which its class's table begins. */
static bool is_instance(struct mt_peeker *peeker, uintptr_t object, int class) {
    return mt_peek(peeker, object, 0) == classes[class].range.start + 2 * sizeof(uintptr_t);
}

static uintptr_t find_tracker(struct mt_peeker *peeker, const struct mt_caller *caller) {
    uintptr_t context = (uintptr_t)caller->sp;
    while (!is_instance(peeker, context, RUN_CONTEXT)) {
        context += sizeof(uintptr_t);
        if (context - (uintptr_t)caller->sp > MAX_CONTEXT_DISTANCE)
            return 0;
    }
    for (int index = 1; index <= MAX_TRACKER_INDEX; index++)
        if (is_instance(peeker, mt_peek(peeker, context, index), TRACKER))
            return mt_peek(peeker, context, index);
    return 0;
}

static __attribute__((noinline)) void begin_test(const stack_t *before) {
    struct mt_peeker peeker = {0};
    struct mt_caller caller;
    struct mt_case next = {0};
    uintptr_t tracker = mt_find_caller(&caller) ? find_tracker(&peeker, &caller) : 0, end;
    if (tracker && mt_append_cxx_string(&next, &peeker, tracker + sizeof(uintptr_t), &end)) {
        saved_stack = before;
        mt_enter_case(&next);
    }
}

void mt_on_signal_stack(const stack_t *wanted, const stack_t *before, uintptr_t return_address) {
    static const struct mt_case none;
    if (wanted == saved_stack) {
        saved_stack = NULL;
        mt_enter_case(&none);
    } else if (before && !saved_stack && mt_may_name_cases() && wanted->ss_size <= MAX_STACK_BYTES &&
               has_catch2(return_address)) {
        begin_test(before);
    }
}
