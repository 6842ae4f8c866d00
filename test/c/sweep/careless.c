// As a library, this crashes or leaks by itself when an allocation fails. With -DCALLER it is its caller.
#include <stdlib.h>

void careless(void);

#ifdef CALLER
int main(void) {
    careless();
}
#else
void careless(void) {
    char *first = malloc(8);
    first[0] = 0;
    char *second = malloc(16);
    if (!second)
        return;
    free(second);
    free(first);
}
#endif
