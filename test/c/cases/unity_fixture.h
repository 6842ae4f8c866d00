/* Stands in for Unity's fixtures, as unity.h does for Unity. */
#pragma once

#include "unity.h"

typedef void function(void);

static int is_verbose;

/* The real one is in another file, so no compiler specialises it for its arguments. */
__attribute__((weak)) void UnityTestRunner(function *set_up, function *test, function *tear_down, const char *name) {
    Unity.CurrentTestName = is_verbose ? 0 : name;
    if (TEST_PROTECT()) {
        set_up();
        test();
    }
    if (TEST_PROTECT())
        tear_down();
}

static int UnityMain(int argc, const char **argv, function *run_all) {
    is_verbose = argc > 1 && argv[1][0] == '-';
    run_all();
    return 0;
}

#define TEST_GROUP(group) struct group
#define TEST_SETUP(group) static void set_up_##group(void)
#define TEST_TEAR_DOWN(group) static void tear_down_##group(void)
#define TEST(group, name) static void test_##group##_##name(void)
#define RUN_TEST_CASE(group, name)                                                                                     \
    UnityTestRunner(set_up_##group, test_##group##_##name, tear_down_##group, "TEST(" #group ", " #name ")")
