#include <stdio.h>
#include <stdlib.h>

char *cart_label(const char *name);

int main(void) {
    char *label = cart_label("tidy");
    puts(label);
    free(label);
    return 0;
}
