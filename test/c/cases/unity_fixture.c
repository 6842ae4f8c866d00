/* Leaks under Unity's fixtures. With -v, their runner clears the name of the test before it runs it. */
#include "unity_fixture.h"

#include "lose.h"

TEST_GROUP(list_sort);

TEST_SETUP(list_sort) {
    lose(115);
}

TEST_TEAR_DOWN(list_sort) {
    lose(116);
}

TEST(list_sort, body) {
    lose(101);
}

TEST(list_sort, in_thread) {
    lose_in_thread(103);
}

static void run_all(void) {
    RUN_TEST_CASE(list_sort, body);
    lose(140);
    RUN_TEST_CASE(list_sort, in_thread);
}

int main(int argc, const char **argv) {
    int status = UnityMain(argc, argv, run_all);
    lose(141);
    return status;
}
