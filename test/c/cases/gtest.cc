// Leaks in every part of a GoogleTest suite. With the argument "thread", another thread than main runs the tests.
#include <gtest/gtest.h>

#include <thread>

#include "lose.h"

TEST(Plain, Clean) {}
TEST(Plain, Body) {
    lose(101);
}
TEST(Plain, Deep) {
    lose_deeply(102);
}
TEST(Plain, Thread) {
    lose_in_thread(103);
}
TEST(Plain, Fork) {
    lose_in_fork(104);
}
TEST(Plain, StartsStraggler) {
    start_straggler(105);
}
TEST(Plain, ReleasesStraggler) {
    release_straggler();
}
TEST(PlainDeathTest, RunsFirst) {
    lose(106);
}

struct Fixture : testing::Test {
    static void SetUpTestCase() {
        lose(110);
    }
    static void TearDownTestCase() {
        lose_in_thread(111);
        lose(112);
    }
    Fixture() {
        lose(113);
    }
    ~Fixture() override {
        lose(114);
    }
    void SetUp() override {
        lose(115);
    }
    void TearDown() override {
        lose(116);
    }
};
TEST_F(Fixture, First) {}
TEST_F(Fixture, WithANameThatNoStringHoldsInPlace) {}

struct Sized : testing::TestWithParam<int> {};
TEST_P(Sized, Loses) {
    lose(GetParam());
}
INSTANTIATE_TEST_CASE_P(Some, Sized, testing::Values(120, 121));
INSTANTIATE_TEST_CASE_P(Named, Sized, testing::Values(122), testing::PrintToStringParamName());

template <typename T> struct Typed : testing::Test {};
typedef testing::Types<char, short> Types;
TYPED_TEST_CASE(Typed, Types);
TYPED_TEST(Typed, Loses) {
    lose(130 + sizeof(TypeParam));
}

int main(int argc, char **argv) {
    testing::InitGoogleTest(&argc, argv);
    lose(140);
    int status = 0;
    auto run = [&] { status = RUN_ALL_TESTS(); };
    if (argc > 1)
        std::thread(run).join();
    else
        run();
    lose(141);
    return status;
}
