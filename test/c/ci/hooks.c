/* The functions by which a program steers LeakSanitizer. */
#include <stdlib.h>

int __lsan_is_turned_off(void) {
    return getenv("TURNED_OFF") != NULL;
}

const char *__lsan_default_suppressions(void) {
    return getenv("RULES");
}
