// The program exits from a frame whose uninitialised buffer lies where operator new's own frame was.
// A copy of the block's address that the hook left there would hide the leak.
// cflags: -O0 -g -Wl,-z,now
// expect: definite 40 1 in main
#include <cstdlib>

static void leave()
{
    char unused[96];

    __asm__ volatile("" : : "r"(unused) : "memory");
    std::exit(0);
}

int main()
{
    delete new long;
    (void)new long[5];
    leave();
}
