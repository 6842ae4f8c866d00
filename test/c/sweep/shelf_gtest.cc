// Tests of shelf.c under GoogleTest, which catches the bad_alloc of a failed new.
#include <gtest/gtest.h>

#include <string>

#include "shelf.h"

std::string *label_badly(const char *title);

namespace {

class Shelf : public testing::Test {
  protected:
    void SetUp() override {
        first = book_new("first");
        ASSERT_NE(first, nullptr);
    }

    book *first = nullptr;
};

TEST_F(Shelf, Adds) {
    book *second = book_new("second");
    ASSERT_NE(second, nullptr);
    std::string *label = label_badly("a title that is too long for the string itself");
    delete label;
    book_unref(second);
    book_unref(first);
}

} // namespace
