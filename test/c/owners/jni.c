// The native methods of a Java class Native. They need no header, since they do not call the virtual machine.
#include "common.h"

void Java_Native_work(void) {
    sink = malloc(120);
    free(sink);
}

void Java_Native_leak(void) {
    for (int i = 0; i < 100; i++)
        sink = malloc(120);
}
