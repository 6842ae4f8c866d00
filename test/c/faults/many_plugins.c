// Loads each plugin that an argument names, runs it and keeps it loaded. Once the collector has seen them all, it
// deletes every other one and replaces the rest.
#include <dlfcn.h>

#include "../trees/common.h"

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        void *plugin = dlopen(argv[i], RTLD_NOW);
        CHECK(plugin);
        ((void (*)(void))dlsym(plugin, "run"))();
    }
    churn();
    for (int i = 1; i < argc; i++)
        CHECK(unlink(argv[i]) == 0 && (i % 2 || symlink(argv[0], argv[i]) == 0));
    return 0;
}
