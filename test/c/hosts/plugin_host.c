// Takes the steps that its arguments name: "wait" for the test, "lose" a block, "remove" the last plugin's file, or
// else load a plugin, print its address, run it and unload it.
#include <dlfcn.h>

#include "../trees/common.h"

#ifndef NAME
#define NAME lose_in_host
#endif

LOSER(NAME, 500)

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        if (is(argv[i], "wait")) {
            churn(); // The collector has then read all that came before.
            await_test("ready");
        } else if (is(argv[i], "lose")) {
            NAME();
        } else if (is(argv[i], "remove")) {
            CHECK(unlink(argv[i - 1]) == 0);
        } else {
            void *plugin = dlopen(argv[i], RTLD_NOW);
            CHECK(plugin);
            void (*run)(void) = (void (*)(void))dlsym(plugin, "run");
            printf("%p\n", (void *)run);
            run();
            dlclose(plugin);
        }
    }
    return 0;
}
