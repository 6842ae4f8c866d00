/* Every function passes its own name, as c++filt writes it, to probe. */
#include <cstddef>
#include <iosfwd>
#include <vector>

extern "C" void probe(const char *label);
volatile int calls;
#define HERE(name) (probe(name), calls = calls + 1)

typedef struct {
    int id;
} Plain;
enum class Colour { red };

static void types(const char *, const size_t, unsigned short, long long, Plain *, Colour) {
    HERE("types(char const*, unsigned long, unsigned short, long long, Plain*, Colour)");
}
static void declarators(void (*)(int), int (&)[3], char *const *, int Plain::*, Plain &&) {
    HERE("declarators(void (*)(int), int (&) [3], char* const*, int Plain::*, Plain&&)");
}
static void library(const std::vector<long> &, std::ostream *) {
    HERE("library(std::vector<long, std::allocator<long> > const&, std::ostream*)");
}
static void variadic(int, ...) {
    HERE("variadic(int, ...)");
}
template <class T> static T twice(T value) {
    HERE("unsigned long twice<unsigned long>(unsigned long)");
    return value + value;
}
extern "C" void c_linkage(int) {
    HERE("c_linkage");
}

namespace shop {
struct Cart {
    Cart() {
        HERE("shop::Cart::Cart()");
    }
    void add(int) const {
        HERE("shop::Cart::add(int) const");
    }
};
static void load() {
    HERE("shop::load()");
}
void pay(int amount) {
    auto first = [](int) { HERE("shop::pay(int)::{lambda(int)#1}::operator()(int) const"); };
    auto second = [&](int) { HERE("shop::pay(int)::{lambda(int)#2}::operator()(int) const"); };
    second(amount);
    first(amount);
}
namespace {
struct Till {
    Till() {
        HERE("shop::(anonymous namespace)::Till::Till()");
    }
    ~Till() {
        HERE("shop::(anonymous namespace)::Till::~Till()");
    }
    void open(Cart &) const;
};
void Till::open(Cart &) const {
    HERE("shop::(anonymous namespace)::Till::open(shop::Cart&) const");
}
void count(Till *) {
    HERE("shop::(anonymous namespace)::count(shop::(anonymous namespace)::Till*)");
}
} // namespace
} // namespace shop

int main(int argc, char **argv) {
    int three[3] = {};
    types("", 0, 0, 0, nullptr, Colour::red);
    declarators(nullptr, three, argv, &Plain::id, Plain{});
    library({}, nullptr);
    variadic(1, 2);
    twice<unsigned long>(argc);
    c_linkage(argc);
    shop::Cart cart;
    cart.add(argc);
    shop::load();
    shop::pay(argc);
    shop::Till till;
    till.open(cart);
    shop::count(&till);
    HERE("main");
}
