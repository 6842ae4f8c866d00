// Opens a plugin, runs it and closes it, as many times as the third argument says. The second is "now", "lazy",
// "deep" or "lazy deep".
#include <dlfcn.h>

#include "../trees/common.h"

int main(int argc, char **argv) {
    int mode = (strstr(argv[2], "lazy") ? RTLD_LAZY : RTLD_NOW) | (strstr(argv[2], "deep") ? RTLD_DEEPBIND : 0);
    for (int left = argc > 3 ? atoi(argv[3]) : 1; left > 0; left--) {
        void *plugin = dlopen(argv[1], mode);
        CHECK(plugin);
        ((void (*)(void))dlsym(plugin, "run"))();
        if (left > 1)
            dlclose(plugin);
    }
    return 0;
}
