// Opens a plugin, runs it and closes it, as many times as the third argument says. The second is "now", "lazy" or
// "deep".
#include <dlfcn.h>

#include "../trees/common.h"

int main(int argc, char **argv) {
    int mode = is(argv[2], "now") ? RTLD_NOW : is(argv[2], "lazy") ? RTLD_LAZY : RTLD_NOW | RTLD_DEEPBIND;
    for (int left = argc > 3 ? atoi(argv[3]) : 1; left > 0; left--) {
        void *plugin = dlopen(argv[1], mode);
        CHECK(plugin);
        ((void (*)(void))dlsym(plugin, "run"))();
        if (left > 1)
            dlclose(plugin);
    }
    return 0;
}
