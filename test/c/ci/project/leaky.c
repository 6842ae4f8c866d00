#include <stdio.h>

char *cart_label(const char *name);

int main(void) {
    puts(cart_label("leaky"));
    return 0;
}
