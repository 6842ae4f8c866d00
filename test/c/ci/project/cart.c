#include <stdlib.h>
#include <string.h>

char *cart_label(const char *name) {
    return strcpy(malloc(24), name);
}
