/* Leaks in every part of a cmocka suite. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
/* cmocka.h needs those first. */
#include <cmocka.h>

#include "lose.h"

#define LOSING_TEST(name, statement)                                                                                   \
    static void name(void **state) {                                                                                   \
        (void)state;                                                                                                   \
        statement;                                                                                                     \
    }
#define LOSING_FIXTURE(name, statement)                                                                                \
    static int name(void **state) {                                                                                    \
        (void)state;                                                                                                   \
        statement;                                                                                                     \
        return 0;                                                                                                      \
    }

LOSING_TEST(clean, assert_true(1))
LOSING_TEST(body, lose(101))
LOSING_TEST(deep, lose_deeply(102))
LOSING_TEST(thread, lose_in_thread(103))
LOSING_TEST(forks, lose_in_fork(104))
LOSING_TEST(starts_straggler, start_straggler(105))
LOSING_TEST(releases_straggler, release_straggler())
LOSING_TEST(skips, lose(106); skip())
LOSING_TEST(sized, lose((size_t)*state))
LOSING_FIXTURE(set_up_group, lose(110))
LOSING_FIXTURE(tear_down_group, lose_in_thread(111); lose(112))
LOSING_FIXTURE(set_up, lose(115))
LOSING_FIXTURE(tear_down, lose(116))
LOSING_FIXTURE(start, start_straggler(117))

int main(void) {
    const struct CMUnitTest plain[] = {
        cmocka_unit_test(clean),
        cmocka_unit_test(body),
        cmocka_unit_test(deep),
        cmocka_unit_test(thread),
        cmocka_unit_test(forks),
        cmocka_unit_test(starts_straggler),
        cmocka_unit_test(releases_straggler),
        cmocka_unit_test(skips),
        {"small", sized, NULL, NULL, (void *)120},
        {"large", sized, NULL, NULL, (void *)121},
    };
    const struct CMUnitTest fixed[] = {
        {"threaded", releases_straggler, start, NULL, NULL},
        {"first", clean, set_up, tear_down, NULL},
        {"second", clean, set_up, tear_down, NULL},
    };
    lose(140);
    int failed = cmocka_run_group_tests(plain, NULL, NULL);
    lose_deeply(141);
    failed += cmocka_run_group_tests(fixed, set_up_group, tear_down_group);
    lose(142);
    return failed;
}
