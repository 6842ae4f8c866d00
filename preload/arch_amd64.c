/* The x86-64 side of arch.h. */
#include <cpuid.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "arch.h"

MT_EXTERN void mt_return_from_signal(void);
__asm__(".text\n"
        "mt_return_from_signal:\n"
        "    mov $15, %eax\n" /* rt_sigreturn */
        "    syscall\n");

/* The kernel's struct sigaction, which differs from libc's. */
struct action {
    void *handler;
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

struct mt_disposition mt_disposition_of(int number) {
    struct action action = {0};
    mt_syscall(SYS_rt_sigaction, number, 0, &action, sizeof action.mask);
    return (struct mt_disposition){action.handler, action.flags & SA_ONSTACK};
}

void mt_install_handler(int number, mt_handler *handler, int flags, mt_handler **previous) {
    enum { HAS_RESTORER = 0x04000000 };
    void *old = previous ? (void *)mt_disposition_of(number).handler : handler;
    if (old != handler)
        *previous = (uintptr_t)old > (uintptr_t)SIG_IGN ? old : NULL;
    struct action action = {handler, flags | SA_SIGINFO | SA_RESTART | HAS_RESTORER, mt_return_from_signal, ~0ULL};
    mt_syscall(SYS_rt_sigaction, number, &action, 0, sizeof action.mask);
}

void mt_remove_handler(int number, void (*replacement)(int)) {
    struct action action = {.handler = replacement};
    mt_syscall(SYS_rt_sigaction, number, &action, 0, sizeof action.mask);
}

__asm__(".text\n"
        ".globl mt_call_on_stack\n"
        ".hidden mt_call_on_stack\n"
        "mt_call_on_stack:\n"
        "    .cfi_startproc\n"
        "    push %rbp\n"
        "    .cfi_def_cfa_offset 16\n"
        "    .cfi_offset %rbp, -16\n"
        "    mov %rsp, %rbp\n"
        "    .cfi_def_cfa_register %rbp\n"
        "    mov %rdx, %rsp\n"
        "    call *%rsi\n"
        "    leave\n"
        "    .cfi_def_cfa %rsp, 8\n"
        "    ret\n"
        "    .cfi_endproc\n");

/* The syscall instruction leaves the address after it in rcx. If the call is to be restarted, the kernel has moved the
 * program counter back over its two bytes. */
bool mt_is_in_system_call(const ucontext_t *interrupted) {
    const greg_t *registers = interrupted->uc_mcontext.gregs;
    return registers[REG_RCX] == registers[REG_RIP] || registers[REG_RCX] == registers[REG_RIP] + 2;
}

bool mt_has_ended_wait(const ucontext_t *interrupted) {
    return mt_is_in_system_call(interrupted) && interrupted->uc_mcontext.gregs[REG_RAX] == -EINTR;
}

/* The parts of an XSAVE area that hold vector registers: XMM, the upper halves of YMM and ZMM, and ZMM16 to ZMM31. */
static struct {
    unsigned component, offset, size;
} vector_parts[MT_CONTEXT_RANGES] = {{1, 160, 256}, {2, 0, 0}, {6, 0, 0}, {7, 0, 0}};
enum { XSAVE_MAGIC_AT = 464, XSAVE_MAGIC = 0x46505853, XSAVE_IN_USE_AT = 512 };

/* Asks cpuid where each part is. That is slow in a virtual machine, so it is done once. Threads that race here all
 * store the same values. */
static void learn_signal_frame_layout(void) {
    static bool learnt;
    if (mt_load(&learnt))
        return;
    unsigned unused;
    for (size_t i = 1; i < mt_count(vector_parts); i++)
        __get_cpuid_count(0xd, vector_parts[i].component, &vector_parts[i].size, &vector_parts[i].offset, &unused,
                          &unused);
    mt_store(&learnt, true);
}

/* The kernel does not write the parts that are not in use. Those hold stale stack contents, so they are left out. */
void mt_find_vector_registers(struct mt_context *context, const ucontext_t *interrupted) {
    const char *area = (const char *)interrupted->uc_mcontext.fpregs;
    if (!area)
        return;
    learn_signal_frame_layout();
    uint32_t magic;
    uint64_t in_use = 1 << vector_parts[0].component;
    memcpy(&magic, area + XSAVE_MAGIC_AT, sizeof magic);
    if (magic == XSAVE_MAGIC)
        memcpy(&in_use, area + XSAVE_IN_USE_AT, sizeof in_use);
    for (size_t i = 0; i < mt_count(vector_parts); i++) {
        uintptr_t start = (uintptr_t)area + vector_parts[i].offset;
        if (in_use >> vector_parts[i].component & 1)
            context->more_registers[i] = (struct mt_range){start, start + vector_parts[i].size};
    }
}

/* The twelve bytes of Go's runtime.exit, which is just enough room for a jump:
 * mov 8(%rsp), %edi; mov $231, %eax; syscall; ret */
static const uint8_t go_exit[] = {0x8b, 0x7c, 0x24, 0x08, 0xb8, 0xe7, 0, 0, 0, 0x0f, 0x05, 0xc3};

/* The first thread that exits takes the stack and calls the handler. Any other thread sleeps until the process ends. */
__attribute__((used)) static char *go_exit_stack;
__attribute__((used)) static void (*go_exit_handler)(int);

MT_EXTERN void mt_go_exit(void);
__asm__(".text\n"
        "mt_go_exit:\n"
        "    mov 8(%rsp), %edi\n"
        "    xor %eax, %eax\n"
        "    xchg %rax, go_exit_stack(%rip)\n"
        "    test %rax, %rax\n"
        "    jz 1f\n"
        "    mov %rax, %rsp\n"
        "    call *go_exit_handler(%rip)\n"
        "1:  mov $34, %eax\n" /* pause */
        "    syscall\n"
        "    jmp 1b\n");

void mt_patch_go_exit(uint8_t *segment, size_t bytes, void (*handler)(int status), char *stack_top) {
    uint8_t *code = memmem(segment, bytes, go_exit, sizeof go_exit);
    if (!code || (uintptr_t)code % 16 != 0)
        return;
    uintptr_t page = (uintptr_t)code & -mt_page_size(), length = (uintptr_t)code + sizeof go_exit - page;
    uintptr_t target = (uintptr_t)mt_go_exit;
    /* The page stays executable while it is writable. A policy that forbids this would also forbid making it executable
     * again, so it is better to fail here. */
    if (mt_syscall(SYS_mprotect, page, length, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
        return;
    go_exit_handler = handler;
    go_exit_stack = stack_top;
    memcpy(code, "\x48\xb8", 2); /* movabs $target, %rax */
    memcpy(code + 2, &target, sizeof target);
    memcpy(code + 10, "\xff\xe0", 2); /* jmp *%rax */
    mt_syscall(SYS_mprotect, page, length, PROT_READ | PROT_EXEC);
}
