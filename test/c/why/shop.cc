// Holds objects in the standard containers, and loses a cycle of shared pointers. With an argument it waits at the end.
#include <unistd.h>

#include <cstdio>
#include <list>
#include <map>
#include <memory>
#include <vector>

namespace shop {

struct Receipt {
    char text[200];
};

struct Order {
    long number;
    Receipt *receipt;
};

class Ledger {
  public:
    __attribute__((always_inline)) void add(long number) { orders_[number] = open(number); }

  private:
    __attribute__((noinline)) static Order *open(long number) {
        auto *order = new Order{number, nullptr};
        order->receipt = new Receipt();
        return order;
    }

    long version_ = 1;
    std::map<long, Order *> orders_;
};

Ledger *ledger;

struct Parent;
struct Child {
    std::shared_ptr<Parent> parent;
};
struct Parent {
    std::shared_ptr<Child> child;
};

__attribute__((noinline)) void adopt() {
    auto parent = std::make_shared<Parent>();
    parent->child = std::make_shared<Child>();
    parent->child->parent = parent;
}

__attribute__((noinline)) std::list<Receipt *> &archive() {
    static auto *receipts = new std::list<Receipt *>;
    return *receipts;
}

__attribute__((noinline)) void file_receipt() {
    auto *receipt = new Receipt();
    archive().push_back(receipt);
}

} // namespace shop

int main(int argc, char **) {
    shop::adopt();
    shop::ledger = new shop::Ledger;
    for (volatile long number = 0; number < 500; number = number + 1) {
        shop::ledger->add(number);
        shop::file_receipt();
    }
    std::printf("pid %d waits\n", getpid());
    std::fflush(stdout);
    if (argc > 1)
        pause();
}
