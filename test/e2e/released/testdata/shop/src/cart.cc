// Loses and holds C++ objects: templates, an unnamed namespace, a lambda, a cycle of shared pointers and a thread.
#include <pthread.h>

#include <map>
#include <memory>
#include <string>

namespace shop {

template <typename T, int N> struct Basket {
    T items[N];
    __attribute__((noinline)) static Basket *create(const std::string &) {
        auto *basket = new Basket();
        asm volatile("" : : "r"(basket) : "memory");
        return basket;
    }
};

struct Customer {
    std::shared_ptr<Customer> referrer;
};

std::map<int, Basket<long, 8> *> *baskets;

namespace {
__attribute__((noinline)) void refer() {
    auto customer = std::make_shared<Customer>();
    customer->referrer = customer;
}
} // namespace

} // namespace shop

int main() {
    shop::refer();
    shop::baskets = new std::map<int, shop::Basket<long, 8> *>;
    for (volatile int i = 0; i < 3; i = i + 1)
        (*shop::baskets)[int(i)] = shop::Basket<long, 8>::create("kept");
    pthread_t thread;
    pthread_create(&thread, nullptr, [](void *) -> void * { return shop::Basket<char, 900>::create("lost"), nullptr; }, nullptr);
    return pthread_join(thread, nullptr);
}
