// Prints whether the library thinks that leaks could fail a run, and then whether each argument is the user's program.
#include <stdio.h>
#include <stdlib.h>

#include "../../../preload/life_gate.h"

const char *mt_getenv(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

int main(int argc, char **argv) {
    printf("can fail: %s\n", mt_could_fail_on_leaks() ? "true" : "false");
    for (int i = 1; i < argc; i++)
        printf("%s: %s\n", argv[i], mt_is_own_program(argv[i]) ? "true" : "false");
    return 0;
}
