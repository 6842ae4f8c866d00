// A library keeps a block in the thread-local storage of a thread that ends. The loader keeps that storage for a while.
// cflags: -O1 -g -pthread -ldl
// plugin: yes
// expect: definite 380 1 in fill_cache
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#ifdef PLUGIN
static __thread void *volatile cache[1024];

void *fill_cache(void *unused)
{
    cache[700] = malloc(380);
    return unused;
}
#else
int main(int argc, char **argv)
{
    pthread_t thread;
    void *library = argc > 1 ? dlopen(argv[1], RTLD_NOW) : NULL;
    if (!library || pthread_create(&thread, NULL, (void *(*)(void *))dlsym(library, "fill_cache"), NULL) != 0)
        return 1;
    return pthread_join(thread, NULL);
}
#endif
