// Built once for each test, which TEST names.
#include <stdlib.h>

#ifndef TEST
#define TEST test_copy
#endif

char *text_copy(const char *text);

void test_copy(void) {
    free(text_copy("freed"));
}

void test_empty(void) {
    free(text_copy(""));
}

void test_forgetful(void) {
    text_copy("forgotten");
}

int main(void) {
    TEST();
    return 0;
}
