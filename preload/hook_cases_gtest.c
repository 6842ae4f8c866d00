/* GoogleTest has a pointer to the current test, which it sets before it allocates the fixture and clears after it has
 * destroyed it. The runner compares that pointer at each allocation. It lies in the implementation of the static
 * object UnitTest, which is recognised by its shape as its destructor is registered, so no symbol is needed. */
#include "hook_cases_frameworks.h"

/* Indexes of words. A UnitTest has a table of virtual functions, a mutex and the pointer to its implementation, which
 * points back. */
enum { MUTEX_FIRST = 1, MUTEX_LAST = 5, IMPLEMENTATION = 8, PARENT = 1 };
enum { MAX_REPORTER_INDEX = 6, MAX_IMPLEMENTATION_WORDS = 96 };
enum { MAX_TEST_DISTANCE = 16384 };

static const uintptr_t *current_test;
/* The thread pointer of the thread that runs the tests, and the last value of *current_test that it saw. */
static uintptr_t runner, seen;

int __cxa_atexit(void (*handler)(void *), void *argument, void *module);

/* Each allocation will read the implementation, so nothing else may pass for it. It begins with two reporters, which
 * have a table of virtual functions and a pointer to it, and then comes a pointer to the first of them. */
static bool is_implementation(struct mt_peeker *peeker, uintptr_t address, uintptr_t parent) {
    if (mt_peek(peeker, address, PARENT) != parent)
        return false;
    for (int i = PARENT + 1; i <= MAX_REPORTER_INDEX; i++)
        if (mt_peek(peeker, address, i + 1) == address && mt_peek(peeker, address, i + 3) == address &&
            mt_peek(peeker, address, i + 4) == address + i * sizeof(uintptr_t))
            return true;
    return false;
}

/* Every version has these members in a row, though not at the same offset: a bool, the int last_death_test_suite_, and
 * the pointers to the current suite and the current test. They start as false, -1 and null. */
static const uintptr_t *find_current_test(struct mt_peeker *peeker, uintptr_t implementation) {
    for (int i = PARENT + 1; i < MAX_IMPLEMENTATION_WORDS; i++)
        if (mt_peek_int(peeker, implementation, 2 * i + 1) == -1 && mt_peek(peeker, implementation, i) % 256 == 0 &&
            !mt_peek(peeker, implementation, i + 1) && !mt_peek(peeker, implementation, i + 2))
            return (const uintptr_t *)implementation + i + 2;
    return NULL;
}

static void forget(void *unused) {
    (void)unused;
    mt_store(&current_test, NULL);
}

void mt_on_static_object(const void *address, void *module) {
    struct mt_peeker peeker = {0};
    uintptr_t object = (uintptr_t)address;
    if (mt_load(&current_test) || !mt_may_name_cases() || !mt_peek(&peeker, object, 0))
        return;
    for (int i = MUTEX_FIRST; i <= MUTEX_LAST; i++)
        if (mt_peek(&peeker, object, i))
            return;
    uintptr_t implementation = mt_peek(&peeker, object, IMPLEMENTATION);
    if (!is_implementation(&peeker, implementation, object))
        return;
    const uintptr_t *found = find_current_test(&peeker, implementation);
    /* The handler runs right after the destructor, which frees the implementation. */
    if (!found || MT_NEXT(__cxa_atexit)(forget, NULL, module) != 0)
        return;
    runner = seen = 0;
    mt_store(&current_test, found);
    mt_begin_following_cases();
}

static bool is_equal(struct mt_peeker *peeker, uintptr_t word, const void *wanted) {
    (void)peeker;
    return word == (uintptr_t)wanted;
}

/* The runner is the thread that is inside a member function of the test. */
static bool becomes_runner(uintptr_t test) {
    struct mt_caller caller;
    uintptr_t none = 0;
    return mt_find_caller(&caller) && mt_search_caller(&caller, MAX_TEST_DISTANCE, is_equal, (const void *)test) &&
           mt_cas(&runner, &none, mt_thread_pointer());
}

/* A TestInfo begins with the names of the suite and of the test, which include their parameters. */
static MT_COLD void change_test(struct mt_thread_writer *writer, const uintptr_t *place, uintptr_t test) {
    if (!runner && !becomes_runner(test))
        return;
    struct mt_peeker peeker = {0};
    struct mt_case next = {.guard = (uintptr_t)place};
    uintptr_t second, end;
    seen = test;
    if (test && mt_append_cxx_string(&next, &peeker, test, &second)) {
        mt_append_text(&next, ".");
        if (!mt_append_cxx_string(&next, &peeker, second, &end))
            next.name[0] = 0;
    }
    mt_run_case(writer, &next);
}

void mt_poll_gtest(struct mt_thread_writer *writer) {
    const uintptr_t *place = mt_load(&current_test);
    uintptr_t known = mt_load(&runner);
    if (!place || (known && known != mt_thread_pointer()))
        return;
    uintptr_t test = mt_load(place);
    if (mt_unlikely(test != seen))
        change_test(writer, place, test);
}
