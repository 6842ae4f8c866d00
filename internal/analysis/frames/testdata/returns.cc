// As returns.c, with destructors between the return statements and the exit.
#include "probe.h"
#include <string>
#include <vector>

struct Guard {
    ~Guard() { use(this); }
};

struct Parser {
    int state;
    explicit Parser(int way);
    bool parse(int way);
};

__attribute__((noinline)) Parser::Parser(int way) : state{way}
{
    probe_return();
    if (opaque(way) < 2)
        return; // way 0, way 1
    use(this);
    state++;
} // way 2, way 3

__attribute__((noinline)) bool Parser::parse(int way)
{
    Guard guard;
    std::string text(opaque(40), 'x');
    probe_return();
    if (opaque(way) == 0)
        return false; // way 0
    {
        std::vector<int> numbers(opaque(3));
        use(numbers.data());
        if (opaque(way) == 1)
            return false; // way 1
    }
    try {
        if (opaque(way) == 2)
            throw 1;
    } catch (int) {
        use(R"(a " and a })");
        return false; // way 2
    }
    use(text.c_str());
    return true; // way 3
}

int main()
{
    start();
    auto lambda = [](int way) __attribute__((noinline)) {
        probe_return();
        if (opaque(way) == 1'000 - 999)
            return 1; // way 1
        use("a");
        return 2; // way 0, way 2, way 3
    };
    for (int way = 0; way < opaque(4); way++) {
        Parser parser(way);
        returned(way);
        opaque(parser.parse(way));
        returned(way);
        opaque(lambda(way));
        returned(way);
    }
}
