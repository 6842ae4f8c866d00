/* Prints what the requests of several modules answer. It is linked with library.c, and opens its arguments. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <valgrind/valgrind.h>

int running_at_start(void);

/* These bytes are those of a request, and lie among the code. */
extern const unsigned char lookalike[];
__asm__(".text\n"
        ".fill 256, 1, 0xcc\n"
        "lookalike: rol $3, %rdi; rol $13, %rdi; rol $61, %rdi; rol $51, %rdi; xchg %rbx, %rbx\n");

int main(int argc, char **argv) {
    enum { SET_MDWE = 65, REFUSE_EXEC_GAIN = 1 };
    printf("program %u library %d constant %x", RUNNING_ON_VALGRIND, running_at_start(), lookalike[1]);
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "forbid") == 0) {
            if (prctl(SET_MDWE, REFUSE_EXEC_GAIN, 0L, 0L, 0L) != 0)
                return 3;
            continue;
        }
        void *plugin = dlopen(argv[i], RTLD_NOW);
        printf(" plugin %d", ((int (*)(void))dlsym(plugin, "running_at_start"))());
        dlclose(plugin);
    }
    return 0;
}
