// Opens itself, built with -DPLUGIN, after filling every hole above the loader's data. Where the loader has a gap
// between its code and its data, as on RHEL 8, the plugin then lies in that gap. It keeps one block and loses another.
#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>

#include "../trees/common.h"

#ifdef PLUGIN

static void *volatile kept_by_plugin;

void lose_in_plugin(void) {
    kept_by_plugin = malloc(320);
    sink = malloc(310);
    sink = NULL;
}

#else

static char *loader_data(void) {
    struct link_map *module = _r_debug.r_map;
    while (module->l_addr != _r_debug.r_ldbase)
        module = module->l_next;
    return (char *)module->l_ld;
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    while ((char *)mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) > loader_data())
        continue;
    void *plugin = dlopen(argv[1], RTLD_NOW);
    CHECK(plugin);
    ((void (*)(void))dlsym(plugin, "lose_in_plugin"))();
    return 0;
}

#endif
