// Suspended fibers of Boost.Context, on each kind of stack. Each holds one block, and has lost another in a dead frame.
#include <boost/context/continuation.hpp>
#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <cstdlib>

namespace context = boost::context;

__attribute__((noinline)) static void lose() {
    [[maybe_unused]] void *volatile frame[256];
    frame[0] = malloc(42);
}

template <class Handle> __attribute__((noinline)) static void hold_and_yield(Handle &caller) {
    void *volatile frame[64];
    frame[0] = malloc(180);
    lose();
    caller = std::move(caller).resume();
    free(frame[0]);
}

// It yields twice, and the second time from deeper down.
template <class Handle> static Handle body(Handle &&caller) {
    caller = std::move(caller).resume();
    hold_and_yield(caller);
    return std::move(caller);
}

static context::fiber *volatile fibers[2];
static context::continuation *volatile continuation;

int main() {
    fibers[0] = new context::fiber(body<context::fiber>);
    fibers[1] = new context::fiber(std::allocator_arg, context::protected_fixedsize_stack(), body<context::fiber>);
    for (int i = 0; i < 4; i++)
        *fibers[i % 2] = std::move(*fibers[i % 2]).resume();
    continuation = new context::continuation(context::callcc(body<context::continuation>).resume());
}
