/* The library's entry point when the loader runs it as a program. dormant.ld keeps the Go runtime's constructor out
 * of .init_array, so this is the only place where that runtime ever starts. */
#include "_cgo_export.h"

typedef void constructor(int, char **, char **);
extern constructor *__go_init_start[] __attribute__((visibility("hidden")));
extern constructor *__go_init_end[] __attribute__((visibility("hidden")));

__attribute__((used)) static int collector_main(int argc, char **argv, char **envp) {
    for (constructor **start = __go_init_start; start < __go_init_end; start++)
        (*start)(argc, argv, envp);
    return memtrack_collect();
}

__asm__(".text\n"
        ".globl mt_entry\n"
        ".hidden mt_entry\n"
        "mt_entry:\n"
        "    xor %ebp, %ebp\n"
        "    mov %rdx, %r9\n" /* The loader's exit handler. */
        "    pop %rsi\n"      /* argc */
        "    mov %rsp, %rdx\n"
        "    and $-16, %rsp\n"
        "    push %rax\n"
        "    push %rsp\n"
        "    xor %r8d, %r8d\n"
        "    xor %ecx, %ecx\n"
        "    lea collector_main(%rip), %rdi\n"
        "    call *__libc_start_main@GOTPCREL(%rip)\n"
        "    hlt\n");
