/* Leaks in every part of a Unity suite. */
#include "unity.h"

#include "lose.h"

static int has_fixture;

void setUp(void) {
    if (has_fixture)
        lose(115);
}

void tearDown(void) {
    if (has_fixture)
        lose(116);
}

#define LOSING_TEST(name, statement)                                                                                   \
    static void name(void) {                                                                                           \
        statement;                                                                                                     \
    }

LOSING_TEST(first, )
LOSING_TEST(second, )
LOSING_TEST(body, lose(101))
LOSING_TEST(deep, lose_deeply(102))
LOSING_TEST(thread, lose_in_thread(103))
LOSING_TEST(forks, lose_in_fork(104))
LOSING_TEST(starts_straggler, start_straggler(105))
LOSING_TEST(releases_straggler, release_straggler())
LOSING_TEST(another_thread, lose_in_thread(106))
LOSING_TEST(protects, if (TEST_PROTECT()) lose(107))

HELPER void run_with_fixture(void) {
    has_fixture = 1;
    RUN_TEST(first);
    RUN_TEST(second);
    has_fixture = 0;
}

/* Its unused array keeps what the last runner has left on the stack. */
HELPER void lose_over_old_frames(size_t bytes) {
    char unused[1024];
    __asm__ volatile("" : : "r"(unused));
    lose(bytes);
    __asm__ volatile("");
}

int main(void) {
    UNITY_BEGIN();
    lose(140);
    RUN_TEST(body);
    RUN_TEST(deep);
    lose_deeply(141);
    RUN_TEST(thread);
    RUN_TEST(forks);
    RUN_TEST(starts_straggler);
    RUN_TEST(releases_straggler);
    RUN_TEST(another_thread);
    RUN_TEST(protects);
    lose_in_thread(142);
    run_with_fixture();
    lose_over_old_frames(143);
    if (TEST_PROTECT())
        lose(144);
    return UNITY_END();
}
