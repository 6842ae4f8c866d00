// With PLUGIN, a library that loses a block. Otherwise its host, which unloads it if there is a second argument.
#include <dlfcn.h>

#include "common.h"

#ifdef PLUGIN
void start(void) {
    sink = malloc(350);
    sink = NULL;
}
#else
int main(int count, char **words) {
    void *plugin = dlopen(words[1], RTLD_NOW);
    ((void (*)(void))dlsym(plugin, "start"))();
    return count > 2 ? dlclose(plugin) : 0;
}
#endif
