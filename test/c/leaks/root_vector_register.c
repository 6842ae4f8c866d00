// A running thread has the only pointer in a vector register.
// cflags: -O1 -g -pthread
// expect: none
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

static volatile uintptr_t inverted;
static volatile int spinning;

static void *spin(void *unused)
{
    __asm__ volatile("mov %1, %%rax; not %%rax; movq %%rax, %%xmm9; xor %%eax, %%eax; movl $1, %0; 1: pause; jmp 1b"
                     : "=m"(spinning)
                     : "m"(inverted)
                     : "rax", "xmm9");
    return unused;
}

int main(void)
{
    pthread_t thread;
    inverted = ~(uintptr_t)malloc(330);
    if (pthread_create(&thread, NULL, spin, NULL) != 0)
        return 1;
    while (!spinning)
        usleep(1000);
    return 0;
}
