/* Leaks in every part of a Check suite. CK_FORK says whether it forks. */
#include <check.h>

#include "lose.h"

#define LOSING_TEST(name, statement)                                                                                   \
    START_TEST(name) {                                                                                                 \
        statement;                                                                                                     \
    }                                                                                                                  \
    END_TEST

LOSING_TEST(clean, ck_assert(1))
LOSING_TEST(body, lose(101))
LOSING_TEST(deep, lose_deeply(102))
LOSING_TEST(thread, lose_in_thread(103))
LOSING_TEST(forks, lose_in_fork(104))
LOSING_TEST(loop, lose(120 + _i))
LOSING_TEST(first, ck_assert(1))
LOSING_TEST(second, release_straggler())

static void set_up_once(void) {
    lose(110);
}

static void tear_down_once(void) {
    lose_in_thread(111);
    lose(112);
}

static void set_up(void) {
    lose(115);
}

static void tear_down(void) {
    lose(116);
}

static void start(void) {
    start_straggler(117);
}

int main(void) {
    TCase *core = tcase_create("Core"), *fixed = tcase_create("Fixed"), *threaded = tcase_create("Threaded");
    tcase_add_test(core, clean);
    tcase_add_test(core, body);
    tcase_add_test(core, deep);
    tcase_add_test(core, thread);
    tcase_add_test(core, forks);
    tcase_add_loop_test(core, loop, 1, 4);
    tcase_add_unchecked_fixture(fixed, set_up_once, tear_down_once);
    tcase_add_checked_fixture(fixed, set_up, tear_down);
    tcase_add_test(fixed, first);
    tcase_add_test(fixed, clean);
    tcase_add_checked_fixture(threaded, start, NULL);
    tcase_add_test(threaded, second);
    Suite *one = suite_create("One"), *two = suite_create("Two");
    suite_add_tcase(one, core);
    suite_add_tcase(two, fixed);
    suite_add_tcase(two, threaded);
    SRunner *runner = srunner_create(one);
    srunner_add_suite(runner, two);
    lose(140);
    srunner_run_all(runner, CK_VERBOSE);
    lose_deeply(141);
    lose_in_thread(142);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    lose(143);
    return failed;
}
