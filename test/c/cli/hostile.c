/* Leaks from a file whose name means something in every format. */
#include <stdlib.h>

static void *volatile held;

#line 7 "a\"b'<c>&%0A::d,e]]>\033[31m\377\n::error::f.c"
__attribute__((noinline)) static void lose(void) {
    held = malloc(24); /* "<b>]]> ::error::g ##[error]h */
    held = NULL;
}

int main(void) {
    lose();
    return 0;
}
