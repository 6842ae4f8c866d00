// Leaks in every part of a suite for Catch2 2 or 3.
#if __has_include(<catch2/catch_session.hpp>)
#include <catch2/catch_session.hpp>
#include <catch2/catch_template_test_macros.hpp>
#include <catch2/catch_test_macros.hpp>
#else
#define CATCH_CONFIG_RUNNER
#include <catch2/catch.hpp>
#endif

#include <signal.h>

#include "lose.h"

TEST_CASE("clean") {}
TEST_CASE("body", "[tag]") {
    lose(101);
}
TEST_CASE("a stack that is <deep> & \"cut\"") {
    lose_deeply(102);
}
TEST_CASE("thread") {
    lose_in_thread(103);
}
TEST_CASE("fork") {
    lose_in_fork(104);
}
TEST_CASE("starts straggler") {
    start_straggler(105);
}
TEST_CASE("releases straggler") {
    release_straggler();
}

TEST_CASE("sections") {
    SECTION("one") {
        lose(106);
    }
    SECTION("two") {
        lose(107);
    }
}

TEST_CASE("own signal stack") {
    static char memory[32 << 10];
    stack_t own = {memory, 0, sizeof memory}, old;
    sigaltstack(&own, &old);
    sigaltstack(&old, nullptr);
    lose(108);
}

TEST_CASE("fails", "[!shouldfail]") {
    lose(109);
    REQUIRE(false);
}

struct Fixture {
    Fixture() {
        lose(113);
    }
    ~Fixture() {
        lose(114);
    }
};
TEST_CASE_METHOD(Fixture, "first") {}
TEST_CASE_METHOD(Fixture, "second") {}

TEMPLATE_TEST_CASE("typed", "", char, short) {
    lose(130 + sizeof(TestType));
}

int main(int argc, char **argv) {
    lose(140);
    int status = Catch::Session().run(argc, argv);
    lose_in_thread(141);
    lose(142);
    return status;
}
