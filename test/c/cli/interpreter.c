/* Stands on a script's #! line. */
#include <stdio.h>

int main(void) {
    puts("ran");
    return 0;
}
