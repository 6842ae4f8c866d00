/* Catch2 sets a signal stack before it constructs a test's fixture, keeps the old one in a static variable, and
 * restores that after the test. Its RunContext is further up the stack, and one of its first members points to the
 * tracker of the test case, which has the name. Their places differ between versions, so both objects are known by
 * their tables of virtual functions. */
#include "hook_cases_frameworks.h"

enum { RUN_CONTEXT, TRACKER };
enum { MAX_CONTEXT_DISTANCE = 8192, MAX_TRACKER_INDEX = 24 };
/* Catch2 asks for 32 KiB, or for the little more that the processor needs. */
enum { MAX_STACK_BYTES = 64 << 10 };

/* These are the symbols of the classes' tables. After its prefix, each is the name that RTTI has for the class. */
enum { TABLE_PREFIX = sizeof "_ZTV" - 1 };
static struct mt_wanted_symbol classes[] = {
    [RUN_CONTEXT] = {.name = "_ZTVN5Catch10RunContextE"},
    [TRACKER] = {.name = "_ZTVN5Catch16TestCaseTracking14SectionTrackerE"},
};
/* An object's first word points to the first function in its class's table. These words come before that. */
enum { TABLE_TYPE = -1, TABLE_START = -2 };
/* Where Catch2 keeps the old signal stack during a test. */
static const stack_t *saved_stack;

static bool is_table_without_rtti(struct mt_peeker *peeker, const struct mt_module *module, uintptr_t table) {
    enum { MIN_FUNCTIONS = 4 };
    for (int i = 0; i < MIN_FUNCTIONS; i++)
        if (!mt_within(module->range, mt_peek(peeker, table, i)))
            return false;
    return !mt_peek(peeker, table, TABLE_TYPE) && !mt_peek(peeker, table, TABLE_START);
}

static bool is_instance(struct mt_peeker *peeker, const struct mt_module *module, uintptr_t object, int class) {
    enum { TYPE_NAME = 1 };
    static const struct link_map *searched;
    uintptr_t table = mt_peek(peeker, object, 0);
    if (!mt_within(module->range, table))
        return false;
    if (!is_table_without_rtti(peeker, module, table)) {
        uintptr_t name = mt_peek(peeker, mt_peek(peeker, table, TABLE_TYPE), TYPE_NAME);
        return mt_peek_equals(peeker, name, classes[class].name + TABLE_PREFIX);
    }
    /* The file is the last resort, because a sandbox that we have not seen may kill the program for opening it. */
    if (mt_swap(&searched, module->map) != module->map && !mt_find_exported(module->map, classes, mt_count(classes)))
        mt_find_in_file(module->map, classes, mt_count(classes));
    return table + TABLE_START * sizeof(uintptr_t) == classes[class].range.start;
}

static uintptr_t find_tracker(struct mt_peeker *peeker, const struct mt_module *module) {
    struct mt_caller caller;
    if (!mt_find_caller(&caller))
        return 0;
    const uintptr_t *end = mt_end_of_search(&caller, MAX_CONTEXT_DISTANCE);
    for (const uintptr_t *context = caller.sp; context + MAX_TRACKER_INDEX < end; context++) {
        if (!mt_within(module->range, *context) || !is_instance(peeker, module, (uintptr_t)context, RUN_CONTEXT))
            continue;
        for (int index = 1; index <= MAX_TRACKER_INDEX; index++)
            if (is_instance(peeker, module, context[index], TRACKER))
                return context[index];
    }
    return 0;
}

static __attribute__((noinline)) void begin_test(const struct mt_module *module, const stack_t *before) {
    struct mt_peeker peeker = {0};
    struct mt_case next = {0};
    uintptr_t tracker = find_tracker(&peeker, module), end;
    if (tracker && mt_append_cxx_string(&next, &peeker, tracker + sizeof(uintptr_t), &end)) {
        saved_stack = before;
        mt_enter_case(&next);
    }
}

void mt_on_signal_stack(const stack_t *wanted, const stack_t *before, uintptr_t return_address) {
    static const struct mt_case none;
    struct mt_module module;
    if (wanted == saved_stack) {
        saved_stack = NULL;
        mt_enter_case(&none);
    } else if (before && !saved_stack && mt_may_name_cases() && wanted->ss_size <= MAX_STACK_BYTES &&
               mt_find_module(return_address, &module) && mt_within(module.range, (uintptr_t)before)) {
        begin_test(&module, before);
    }
}
