// Hands objects to and from plugin.cc, all rightly, and then makes one mistake of its own.
#include <dlfcn.h>

#include "../young/busy.h"

static void *plugin;
#define CALL(name, type) ((type)dlsym(plugin, name))

static void exchange() {
    auto make = CALL("plugin_new", int *(*)()), make_array = CALL("plugin_new_array", int *(*)());
    auto end = CALL("plugin_delete", void (*)(int *)), end_array = CALL("plugin_delete_array", void (*)(int *));
    delete make();
    delete[] make_array();
    end(new int);
    CALL("plugin_delete_unsized", void (*)(int *))(new int);
    end_array(new int[3]);
    end(make());
    end_array(make_array());
}

extern "C" void mistake() { free(new int); }

int main(int argc, char **argv) {
    plugin = dlopen(argv[1], RTLD_NOW | (argc > 2 ? RTLD_DEEPBIND : 0));
    exchange();
    become_busy();
    exchange();
    mistake();
}
