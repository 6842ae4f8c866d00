// syscall takes up to seven arguments. Where a caller gives fewer, the place of the last holds the caller's own data.
// cflags: -O1 -g
// expect: none
#define _GNU_SOURCE
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PAGE = 4096, STACK_BYTES = 16 * PAGE };

// Calls syscall(number) with the stack pointer at `top`.
long call_at(long number, char *top);
__asm__(".text\n"
        "call_at:\n"
        "    push %rbx\n"
        "    mov %rsp, %rbx\n"
        "    mov %rsi, %rsp\n"
        "    call syscall@PLT\n"
        "    mov %rbx, %rsp\n"
        "    pop %rbx\n"
        "    ret\n");

int main(void)
{
    char *stack = mmap(NULL, STACK_BYTES + PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    // A store to the caller's frame now crashes.
    mprotect(stack + STACK_BYTES, PAGE, PROT_READ);
    int spares_frame = call_at(SYS_getpid, stack + STACK_BYTES) == getpid();
    // An offset that is not a whole page is refused, which shows that the last argument arrives.
    int passes_last = syscall(SYS_mmap, NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 1L) == -1 &&
                      syscall(SYS_mmap, NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0L) != -1;
    puts(spares_frame && passes_last ? "ok" : "a call went wrong");
    return 0;
}
