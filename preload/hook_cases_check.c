/* Check's runner walks lists of suites, of test cases and of tests, and each list has its cursor in it. So the SRunner
 * says which test runs. Check calls setpgid in the child that runs a test, and without a child it calls setjmp before
 * the test and before each fixture. The name is spelled as in Check's results: TCASE:TEST, and :INDEX for a loop. */
#include "hook_cases_frameworks.h"
#include "sys_decimal.h"

/* Indexes of words in Check's structures, and of ints where the name says so. */
enum { LIST_COUNT_INT = 0, LIST_CAPACITY_INT = 1, LIST_CURRENT_INT = 2, LIST_LAST_INT = 3, LIST_DATA = 2 };
enum { RUNNER_SUITES = 0, RUNNER_RESULTS = 2, RUNNER_LOGS = 6 };
enum { SUITE_TCASES = 1 };
enum { TCASE_NAME = 0, TCASE_TESTS = 3, TCASE_UNCHECKED_SETUPS = 4 };
enum { TEST_LOOP_START_INT = 2, TEST_LOOP_END_INT = 3, TEST_OLD_NAME = 2 };
enum { RESULT_INDEX_INT = 5, RESULT_TCASE_NAME = 4, RESULT_TEST_NAME = 5 };

/* From 0.13 on, a test's first word points to a structure that begins with its name. */
enum { FIRST_WITH_TTEST = 13 };
enum { MAX_RUNNER_DISTANCE = 4096 };

static bool is_list(struct mt_peeker *peeker, uintptr_t list) {
    int count = mt_peek_int(peeker, list, LIST_COUNT_INT);
    return count >= 0 && mt_peek_int(peeker, list, LIST_LAST_INT) == count - 1 &&
           mt_peek_int(peeker, list, LIST_CAPACITY_INT) >= count && mt_peek(peeker, list, LIST_DATA);
}

static uintptr_t element(struct mt_peeker *peeker, uintptr_t list, int index) {
    bool is_valid = is_list(peeker, list) && index >= 0 && index <= mt_peek_int(peeker, list, LIST_LAST_INT);
    return is_valid ? mt_peek(peeker, mt_peek(peeker, list, LIST_DATA), index) : 0;
}

/* Returns 0 once the cursor has passed the end. */
static uintptr_t current(struct mt_peeker *peeker, uintptr_t list) {
    return element(peeker, list, mt_peek_int(peeker, list, LIST_CURRENT_INT));
}

/* A runner has a list of logs only while it runs. */
static bool is_running_runner(struct mt_peeker *peeker, uintptr_t word, const void *unused) {
    (void)unused;
    return current(peeker, mt_peek(peeker, word, RUNNER_SUITES)) &&
           is_list(peeker, mt_peek(peeker, word, RUNNER_RESULTS)) &&
           is_list(peeker, mt_peek(peeker, word, RUNNER_LOGS));
}

static uintptr_t name_of(struct mt_peeker *peeker, uintptr_t test, int minor_version) {
    bool is_old = minor_version && minor_version < FIRST_WITH_TTEST;
    return is_old ? mt_peek(peeker, test, TEST_OLD_NAME) : mt_peek(peeker, mt_peek(peeker, test, 0), 0);
}

/* Check keeps a loop's index only in a local variable, so it is taken to be one more than that of the last result.
 * Returns false if that result is of a fixture that failed, which does not say whose it was. */
static bool find_index(struct mt_peeker *peeker, uintptr_t results, uintptr_t tcase_name, uintptr_t test,
                       uintptr_t name, int *index) {
    uintptr_t last = element(peeker, results, mt_peek_int(peeker, results, LIST_LAST_INT));
    uintptr_t last_name = mt_peek(peeker, last, RESULT_TEST_NAME);
    int last_index = mt_peek_int(peeker, last, RESULT_INDEX_INT);
    *index = mt_peek_int(peeker, test, TEST_LOOP_START_INT);
    if (mt_peek(peeker, last, RESULT_TCASE_NAME) != tcase_name)
        return true;
    if (last_name == name && last_index >= *index && last_index < mt_peek_int(peeker, test, TEST_LOOP_END_INT) - 1)
        *index = last_index + 1;
    return !mt_peek_equals(peeker, last_name, "checked_setup");
}

static void append_index(struct mt_case *to, int index) {
    char digits[MT_DECIMAL_BYTES];
    mt_append_text(to, index < 0 ? ":-" : ":");
    mt_append_text(to, mt_decimal(index < 0 ? -(uint32_t)index : (uint32_t)index, digits));
}

static bool describe(struct mt_case *next, const struct mt_caller *caller, int minor_version) {
    struct mt_peeker peeker = {0};
    uintptr_t runner = mt_search_caller(caller, MAX_RUNNER_DISTANCE, is_running_runner, NULL);
    uintptr_t suite = current(&peeker, mt_peek(&peeker, runner, RUNNER_SUITES));
    uintptr_t tcase = current(&peeker, mt_peek(&peeker, suite, SUITE_TCASES));
    uintptr_t tests = mt_peek(&peeker, tcase, TCASE_TESTS), test = current(&peeker, tests);
    /* The unchecked fixtures belong to all the tests. During their setup, the cursor of the tests means nothing. */
    if (!test || current(&peeker, mt_peek(&peeker, tcase, TCASE_UNCHECKED_SETUPS)))
        return false;
    uintptr_t tcase_name = mt_peek(&peeker, tcase, TCASE_NAME), name = name_of(&peeker, test, minor_version);
    if (mt_append_c_string(next, &peeker, tcase_name))
        mt_append_text(next, ":");
    if (!mt_append_c_string(next, &peeker, name))
        return false;
    bool is_loop =
        mt_peek_int(&peeker, test, TEST_LOOP_START_INT) != 0 || mt_peek_int(&peeker, test, TEST_LOOP_END_INT) != 1;
    int index;
    if (is_loop && find_index(&peeker, mt_peek(&peeker, runner, RUNNER_RESULTS), tcase_name, test, name, &index))
        append_index(next, index);
    next->guard = tests + LIST_CURRENT_INT * sizeof(int);
    return true;
}

static void enter(const struct mt_caller *caller, int minor_version, const uintptr_t *return_slot) {
    struct mt_case next = {.return_slot = return_slot};
    if (!describe(&next, caller, minor_version))
        next.name[0] = 0;
    mt_enter_case(&next);
}

void mt_on_check_setjmp(const struct mt_caller *caller, int minor_version) {
    enter(caller, minor_version, caller->return_slot);
}

/* The child exits when its test is over. */
void mt_on_check_child(const struct mt_caller *caller, int minor_version) {
    enter(caller, minor_version, NULL);
}
