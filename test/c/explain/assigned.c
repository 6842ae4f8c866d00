#include "cases.h"

/* Optimised code has no instruction for this assignment. */
static APART void cleared(void) {
    char *text = strdup("cleared");
    puts(text);
    text = NULL; // cleared: overwritten text
    puts("done");
    use(text);
}

MAIN(CASE(cleared))
