/* A program that uses setjmp, as the frameworks of C do, and whose symbols have 32 MiB of names. It fails if half of
 * that has ever been resident. */
#include <setjmp.h>
#include <stdio.h>

#define TIMES_4(text) text text text text
#define LONG_NAME TIMES_4(TIMES_4(TIMES_4(TIMES_4("a_function_name_")))) "\\@"

__asm__(".pushsection .text\n"
        ".macro define_function\n"
        ".type " LONG_NAME ", @function\n" LONG_NAME ": nop\n"
        ".size " LONG_NAME ", 1\n"
        ".endm\n"
        ".rept 8192\n"
        "define_function\n"
        ".endr\n"
        ".popsection");

int main(void) {
    jmp_buf unused;
    if (setjmp(unused))
        return 2;
    FILE *status = fopen("/proc/self/status", "r");
    long kibibytes = 0;
    for (char line[256]; status && fgets(line, sizeof line, status);)
        sscanf(line, "VmHWM: %ld", &kibibytes);
    printf("the peak was %ld KiB\n", kibibytes);
    return kibibytes > 16 << 10;
}
