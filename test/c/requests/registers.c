/* Makes requests with known values in the registers, the flags and the red zone, and prints which have changed. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <valgrind/memcheck.h>

struct state {
    unsigned long general[13], flags, red_zone[16];
    /* Each has 32 bytes, of which a processor without AVX uses 16. */
    unsigned long vectors[16][4];
};

__attribute__((used)) static struct state before, after;
__attribute__((used)) static unsigned long words[6], result;
__attribute__((used)) static char has_avx;

void make_request(void);
__asm__(".macro each_general action, state\n"
        "    .set at, 0\n"
        "    .irp name, rbx, rcx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15\n"
        "    \\action mov, %\\name, \\state+at(%rip)\n"
        "    .set at, at + 8\n"
        "    .endr\n"
        ".endm\n"
        ".macro each_vector action, state\n"
        "    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
        "    \\action movdqu, %xmm\\n, \\state+240+32*\\n(%rip)\n"
        "    cmpb $0, has_avx(%rip)\n"
        "    je 1f\n"
        "    \\action vmovdqu, %ymm\\n, \\state+240+32*\\n(%rip)\n"
        "1:\n"
        "    .endr\n"
        ".endm\n"
        ".macro load operation, name, place; \\operation \\place, \\name; .endm\n"
        ".macro store operation, name, place; \\operation \\name, \\place; .endm\n"
        ".text\n"
        "make_request:\n"
        "    .irp name, rbx, rbp, r12, r13, r14, r15; push %\\name; .endr\n"
        "    each_vector load, before\n"
        "    each_general load, before\n"
        "    pushfq; popq before+104(%rip)\n"
        "    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
        "    mov before+112+8*\\n(%rip), %rax; mov %rax, -128+8*\\n(%rsp)\n"
        "    .endr\n"
        "    lea words(%rip), %rax\n"
        "    mov $42, %edx\n"
        "    rol $3, %rdi; rol $13, %rdi; rol $61, %rdi; rol $51, %rdi; xchg %rbx, %rbx\n"
        "    mov %rdx, result(%rip)\n"
        "    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
        "    mov -128+8*\\n(%rsp), %rax; mov %rax, after+112+8*\\n(%rip)\n"
        "    .endr\n"
        "    pushfq; popq after+104(%rip)\n"
        "    each_general store, after\n"
        "    each_vector store, after\n"
        "    .irp name, r15, r14, r13, r12, rbp, rbx; pop %\\name; .endr\n"
        "    ret\n");

int main(void) {
    static char memory[64];
    static const unsigned long codes[] = {VG_USERREQ__RUNNING_ON_VALGRIND, VG_USERREQ__MALLOCLIKE_BLOCK,
                                          VG_USERREQ__FREELIKE_BLOCK,      VG_USERREQ__DO_LEAK_CHECK,
                                          VG_USERREQ__COUNT_ERRORS,        VG_USERREQ__GET_VBITS};
    has_avx = !!__builtin_cpu_supports("avx");
    for (size_t i = 0; i < sizeof before; i++)
        ((unsigned char *)&before)[i] = (unsigned char)(i * 37 + i / 256 + 1);
    for (int i = 0; i < 16 && !has_avx; i++)
        before.vectors[i][2] = before.vectors[i][3] = 0;
    for (size_t i = 0; i < sizeof codes / sizeof *codes; i++) {
        words[0] = codes[i];
        words[1] = codes[i] == VG_USERREQ__DO_LEAK_CHECK ? 0 : (unsigned long)memory;
        errno = EDOM;
        make_request();
        int is_same = errno == EDOM && memcmp(&before, &after, sizeof before) == 0;
        printf("%lu%s ", result, is_same ? "" : " changed");
    }
    return 0;
}
