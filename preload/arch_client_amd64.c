/* The x86-64 side of arch_client.h. */
#include "arch_client.h"

#include <cpuid.h>
#include <string.h>

/* Four rotations of rdi that add up to none, and xchg %rbx, %rbx. */
enum { REQUEST_BYTES = 19 };
static const char request_code[] = "\x48\xc1\xc7\x03\x48\xc1\xc7\x0d\x48\xc1\xc7\x3d\x48\xc1\xc7\x33\x48\x87\xdb";

static mt_request_handler *request_handler;
__attribute__((used)) static bool has_xsave;

uint8_t *mt_find_request(uint8_t *start, const uint8_t *end) {
    return memmem(start, (size_t)(end - start), request_code, REQUEST_BYTES);
}

/* Looks for a mov or a lea that puts a pointer in rax. */
bool mt_prepares_request(const uint8_t *lowest, const uint8_t *request) {
    enum { MAX_DISTANCE = 128, REX_W = 0x48, REX_WR = 0x4c, MOV = 0x89, LEA = 0x8d };
    for (const uint8_t *at = request - 3; at >= lowest && at >= request - MAX_DISTANCE; at--)
        if (((at[0] == REX_W || at[0] == REX_WR) && at[1] == MOV && (at[2] & 0307) == 0300) ||
            (at[0] == REX_W && at[1] == LEA && (at[2] & 0070) == 0))
            return true;
    return false;
}

__attribute__((used)) static MT_NO_VECTORS void call_handler(ucontext_t *program) {
    greg_t *registers = program->uc_mcontext.gregs;
    request_handler(&(struct mt_client_call){(const uint64_t *)registers[REG_RAX], (uint64_t *)&registers[REG_RDX],
                                             (uintptr_t)registers[REG_RIP], NULL, program});
}

/* Pushes the registers in the form of a ucontext_t. While the handler runs, that is marked as a signal's frame, so the
 * unwinders take the program's registers from it. Each is then erased, since a copy could later hide a leak.
 *
 * The program's stack pointer is 144 bytes above the return address, past the saved rdx and the red zone. */
MT_EXTERN void mt_request_entry(void);
__asm__(".macro mt_begin_part depth\n"
        "    .cfi_startproc\n"
        "    .cfi_def_cfa_offset 144 + \\depth\n"
        "    .cfi_offset %rip, -144\n"
        ".endm\n"
        ".macro mt_save operand\n"
        "    pushq \\operand\n"
        "    .cfi_adjust_cfa_offset 8\n"
        ".endm\n"
        ".text\n"
        "mt_request_entry:\n"
        "    mt_begin_part 0\n"
        "    endbr64\n"
        "    pushfq\n"
        "    .cfi_adjust_cfa_offset 8\n"
        "    mt_save 8(%rsp)\n"
        "    lea 160(%rsp), %rdx\n"
        "    mt_save %rdx\n"
        "    mov 32(%rsp), %rdx\n"
        "    .irp saved, rcx, rax, rdx, rbx, rbp, rsi, rdi, r15, r14, r13, r12, r11, r10, r9, r8\n"
        "    mt_save %\\saved\n"
        "    .endr\n"
        "    sub $40, %rsp\n"
        "    .cfi_endproc\n"
        "    mt_begin_part 184\n"
        "    .cfi_signal_frame\n"
        "    mov %rsp, %rdi\n"
        "    call call_handler\n"
        "    add $40, %rsp\n"
        "    .cfi_endproc\n"
        "    mt_begin_part 144\n"
        "    .irp saved, r8, r9, r10, r11, r12, r13, r14, r15, rdi, rsi, rbp, rbx, rdx, rax, rcx\n"
        "    pop %\\saved\n"
        "    .cfi_adjust_cfa_offset -8\n"
        "    movq $0, -8(%rsp)\n"
        "    .endr\n"
        "    add $16, %rsp\n"
        "    .cfi_adjust_cfa_offset -16\n"
        "    popfq\n"
        "    .cfi_adjust_cfa_offset -8\n"
        "    ret $136\n"
        "    .cfi_endproc\n");
_Static_assert(offsetof(ucontext_t, uc_mcontext.gregs[REG_R8]) == 40 && REG_RCX == 14 && REG_EFL == 17,
               "mt_request_entry builds a ucontext_t");

/* Saves the x87, SSE, AVX and AVX-512 registers, which take at most 2,688 bytes. At the end it erases that area, and
 * the 1 KiB below it, where the function had its frames. */
__asm__(".text\n"
        ".globl mt_call_keeping_vectors\n"
        ".hidden mt_call_keeping_vectors\n"
        "mt_call_keeping_vectors:\n"
        "    .cfi_startproc\n"
        "    push %rbp\n"
        "    .cfi_def_cfa_offset 16\n"
        "    .cfi_offset %rbp, -16\n"
        "    mov %rsp, %rbp\n"
        "    .cfi_def_cfa_register %rbp\n"
        "    sub $2688, %rsp\n"
        "    and $-64, %rsp\n"
        "    .irp offset, 512, 520, 528, 536, 544, 552, 560, 568\n" /* xrstor checks this header. */
        "    movq $0, \\offset(%rsp)\n"
        "    .endr\n"
        "    .macro mt_move_vectors extended, plain\n"
        "    mov $0xe7, %eax\n"
        "    xor %edx, %edx\n"
        "    cmpb $0, has_xsave(%rip)\n"
        "    je 1f\n"
        "    \\extended (%rsp)\n"
        "    jmp 2f\n"
        "1:  \\plain (%rsp)\n"
        "2:\n"
        "    .endm\n"
        "    mt_move_vectors xsave64, fxsave64\n"
        "    lea 160(%rsp), %rax\n"
        "    mov %rax, 24(%rdi)\n"
        "    call *%rsi\n"
        "    mt_move_vectors xrstor64, fxrstor64\n"
        "    lea -1024(%rsp), %rdi\n"
        "    mov $1024 + 2688, %ecx\n"
        "    xor %eax, %eax\n"
        "    rep stosb\n"
        "    leave\n"
        "    .cfi_def_cfa %rsp, 8\n"
        "    ret\n"
        "    .cfi_endproc\n");
_Static_assert(offsetof(struct mt_client_call, vectors) == 24, "mt_call_keeping_vectors sets that field");

/* The call is absolute, because the module may be any distance away. */
void mt_redirect_request(uint8_t *request, mt_request_handler *handler) {
    unsigned unused, features = 0;
    if (!request_handler) {
        __get_cpuid(1, &unused, &unused, &features, &unused);
        has_xsave = features & bit_OSXSAVE;
        request_handler = handler;
    }
    uintptr_t entry = (uintptr_t)mt_request_entry;
    memcpy(request, "\x48\x8d\x64\x24\x80", 5); /* lea -128(%rsp), %rsp */
    memcpy(request + 5, "\x52\x48\xba", 3);     /* push %rdx; movabs $entry, %rdx */
    memcpy(request + 8, &entry, sizeof entry);
    memcpy(request + 16, "\xff\xd2\x90", 3); /* call *%rdx; nop */
}
