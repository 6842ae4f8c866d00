/* The second test crashes if its allocation fails, and cmocka goes on to the third. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

static char *volatile block;

static void passes(void **state) {
    (void)state;
}

static void writes_far(void **state) {
    (void)state;
    block = malloc(1 << 24);
    block[(1 << 24) - 1] = 1;
    free(block);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(passes), cmocka_unit_test(writes_far),
                                       cmocka_unit_test(passes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
