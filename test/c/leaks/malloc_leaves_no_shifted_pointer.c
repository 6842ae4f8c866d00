// A signal, a variadic function or the loader may save the registers that malloc leaves behind. None of them may have
// the block's address in a form that passes for a tagged pointer.
// cflags: -O1 -g -Wl,-z,now
// expect: definite 40 1 in lose
#include <stdint.h>
#include <stdlib.h>

static volatile uint64_t saved[8];

__attribute__((noinline)) static void lose(void)
{
    uint64_t block = (uint64_t)malloc(40);

    __asm__ volatile("mov %%rcx, %0; mov %%rdx, %1; mov %%rsi, %2; mov %%rdi, %3;"
                     "mov %%r8, %4; mov %%r9, %5; mov %%r10, %6; mov %%r11, %7"
                     : "=m"(saved[0]), "=m"(saved[1]), "=m"(saved[2]), "=m"(saved[3]), "=m"(saved[4]), "=m"(saved[5]),
                       "=m"(saved[6]), "=m"(saved[7])
                     : "a"(block));
    // Any malloc leaves plain pointers behind.
    for (int i = 0; i < 8; i++)
        if (saved[i] - block < 40)
            saved[i] = 0;
}

int main(void)
{
    lose();
    return 0;
}
