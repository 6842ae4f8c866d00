// The only pointer to an alternate signal stack is the kernel's, as in many crash handlers. It is in use, not lost.
// expect: none
#include <signal.h>
#include <stdlib.h>

int main(void)
{
    stack_t alternate = {.ss_sp = malloc(1 << 16), .ss_size = 1 << 16};
    return sigaltstack(&alternate, NULL);
}
