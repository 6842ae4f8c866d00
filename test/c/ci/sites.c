/* Leaks in one of eight functions, which its argument chooses. */
#include <string.h>

#include "lose.h"

#define SITE(n) \
    SEPARATE void site##n(void) { memset(malloc(8), n, 8); }
SITE(0) SITE(1) SITE(2) SITE(3) SITE(4) SITE(5) SITE(6) SITE(7)

int main(int argc, char **argv) {
    void (*sites[])(void) = {site0, site1, site2, site3, site4, site5, site6, site7};
    sites[atoi(argv[argc - 1])]();
    scrub();
    return 0;
}
