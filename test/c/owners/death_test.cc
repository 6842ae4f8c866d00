// Death tests of each sort, and a test that leaks.
#include <gtest/gtest.h>
#include <signal.h>

#include "common.h"

static void die(int signal) {
    sink = malloc(50);
    raise(signal);
}

TEST(SomeDeathTest, Aborts) {
    EXPECT_DEATH(die(SIGABRT), "");
}

TEST(SomeDeathTest, IsKilled) {
    EXPECT_EXIT(die(SIGKILL), testing::KilledBySignal(SIGKILL), "");
}

TEST(SomeDeathTest, Exits) {
    EXPECT_EXIT(exit(3), testing::ExitedWithCode(3), "");
    EXPECT_EXIT(_exit(4), testing::ExitedWithCode(4), "");
}

TEST(Other, Leaks) {
    sink = malloc(60);
    sink = nullptr;
}
