/* The x86-64 side of arch.h, which is the only file that includes this one. */
#pragma once

/* The kernel's page size. Some processors have several, so portable code must not take it for a constant. Variables
 * that need pages of their own are aligned to MT_MAX_PAGE_SIZE. */
enum { MT_MAX_PAGE_SIZE = 4096 };
MT_INLINE uintptr_t mt_page_size(void) {
    return MT_MAX_PAGE_SIZE;
}

static inline long mt_syscall6(long number, long a, long b, long c, long d, long e, long f) {
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    long result;
    __asm__ volatile("syscall"
                     : "=a"(result)
                     : "a"(number), "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return result;
}

/* Newer processors have only dup3 and the *at forms of these. Here we make the same calls as libc does, because a
 * sandbox may allow no others. */
#define mt_dup2(from, to) mt_syscall(SYS_dup2, from, to)
#define mt_stat(path, status) mt_syscall(SYS_stat, path, status)
#define mt_lstat(path, status) mt_syscall(SYS_lstat, path, status)
#define mt_readlink(path, buffer, bytes) mt_syscall(SYS_readlink, path, buffer, bytes)

/* Returns the address of libc's record of the calling thread. Static TLS lies just below it. */
static inline uintptr_t mt_thread_pointer(void) {
    uintptr_t pointer;
    __asm__("mov %%fs:0, %0" : "=r"(pointer));
    return pointer;
}

/* Reads a counter that advances steadily, at an unknown rate. */
MT_INLINE uint64_t mt_read_ticks(void) {
    return __builtin_ia32_rdtsc();
}

static inline void mt_prefetch_for_writing(const void *address) {
    __asm__("prefetchw (%0)" : : "r"(address));
}

/* Raises SIGTRAP in a way that a debugger can continue from. */
static inline void mt_breakpoint(void) {
    __asm__ volatile("int3");
}

/* Exports a function that passes its arguments to `choose`, and then jumps to the function that this returns. It leaves
 * its caller's frame alone, and no copy of an argument on the stack, where it could hide a leak. */
#define MT_DEFINE_FORWARDER(name, choose)                                                                              \
    __asm__(".pushsection .text\n"                                                                                     \
            ".globl " #name "\n"                                                                                       \
            ".type " #name ", @function\n" #name ":\n"                                                                 \
            "    .cfi_startproc\n"                                                                                     \
            "    .irp saved, rax, rdi, rsi, rdx, rcx, r8, r9\n"                                                        \
            "    push %\\saved\n"                                                                                      \
            "    .cfi_adjust_cfa_offset 8\n"                                                                           \
            "    .endr\n"                                                                                              \
            "    call " #choose "\n"                                                                                   \
            "    mov %rax, %r11\n"                                                                                     \
            "    .irp saved, r9, r8, rcx, rdx, rsi, rdi, rax\n"                                                        \
            "    pop %\\saved\n"                                                                                       \
            "    .cfi_adjust_cfa_offset -8\n"                                                                          \
            "    movq $0, -8(%rsp)\n"                                                                                  \
            "    .endr\n"                                                                                              \
            "    jmp *%r11\n"                                                                                          \
            "    .cfi_endproc\n"                                                                                       \
            ".size " #name ", . - " #name "\n"                                                                         \
            ".popsection")

/* ---- Watchpoints ---- */

/* How many a thread may have, and the most bytes that one covers. */
enum { MT_WATCHPOINTS = 4, MT_WATCHED_BYTES = 8 };

/* The registers that perf samples at a hit, and the mask that asks for them. */
struct mt_sampled_registers {
    uintptr_t source, destination, fp, sp, pc;
};
enum { MT_SAMPLED_REGISTERS = 0x1f0 };

/* ---- Frames ---- */

/* DWARF's numbers for the frame pointer, the stack pointer and the return address, and how many columns there are. */
enum { MT_FP = 6, MT_SP = 7, MT_RETURN = 16, MT_COLUMNS };
#define MT_CALLEE_SAVED_COLUMNS 3, MT_FP, 12, 13, 14, 15

/* A function may keep data in this many bytes below the stack pointer. */
enum { MT_RED_ZONE = 128 };

/* What the frame pointer points to. MT_THIS_FRAME makes the compiler give the function that uses it a frame pointer. */
struct mt_frame_link {
    uintptr_t saved_fp;
    uintptr_t return_address;
};
#define MT_THIS_FRAME ((const struct mt_frame_link *)__builtin_frame_address(0))

/* Returns the stack pointer of the function that called the owner of the frame. */
MT_INLINE uintptr_t mt_caller_sp(const struct mt_frame_link *frame) {
    return (uintptr_t)(frame + 1);
}

/* Returns how far below its caller's stack pointer a function keeps the return address, given how far below it keeps
 * the frame pointer. On x86-64 the call instruction pushes it, so it is always first. */
MT_INLINE uintptr_t mt_return_address_depth(uintptr_t saved_fp_depth) {
    (void)saved_fp_depth;
    return 8;
}

/* Stores the stack pointer, the program counter and the callee-saved registers in their columns. */
MT_INLINE void mt_capture_registers(uintptr_t registers[static MT_COLUMNS]) {
    __asm__ volatile("mov %%rbx, 3*8(%0)\n"
                     "mov %%rbp, 6*8(%0)\n"
                     "mov %%rsp, 7*8(%0)\n"
                     "mov %%r12, 12*8(%0)\n"
                     "mov %%r13, 13*8(%0)\n"
                     "mov %%r14, 14*8(%0)\n"
                     "mov %%r15, 15*8(%0)\n"
                     "lea 0(%%rip), %%rax\n"
                     "mov %%rax, 16*8(%0)"
                     :
                     : "D"(registers)
                     : "rax", "memory");
}

/* Returns the interrupted context, given the stack pointer in the frame that the kernel made for a signal handler.
 * The general registers are within MT_SIGNAL_FRAME_BYTES of that pointer. */
enum { MT_SIGNAL_FRAME_BYTES = offsetof(ucontext_t, uc_mcontext.fpregs) };
MT_INLINE const ucontext_t *mt_signal_context(uintptr_t sp) {
    return (const ucontext_t *)sp;
}

/* Returns the frame of the handler that has been given a context. Its caller is the code that returns from signals. */
MT_INLINE const struct mt_frame_link *mt_handler_frame(const ucontext_t *context) {
    return (const struct mt_frame_link *)context - 1;
}

/* Tells whether the page fault that has caused a signal was a write. */
MT_INLINE bool mt_fault_writes(const ucontext_t *context) {
    enum { PAGE_FAULT = 14, WRITE = 2 };
    return context->uc_mcontext.gregs[REG_TRAPNO] == PAGE_FAULT && context->uc_mcontext.gregs[REG_ERR] & WRITE;
}

/* Returns where a context keeps the register of a column. For MT_RETURN that is the program counter. */
MT_INLINE const uintptr_t *mt_saved_register(const ucontext_t *context, int column) {
    static const uint8_t indexes[MT_COLUMNS] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                                REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                                REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    return (const uintptr_t *)&context->uc_mcontext.gregs[indexes[column]];
}

/* Returns the return address in a context that is at the first instruction of a function. */
static inline uintptr_t mt_return_address_on_entry(const ucontext_t *context) {
    return *(const uintptr_t *)*mt_saved_register(context, MT_SP);
}

/* Defines a program's entry point, which has libc call `main`, as crt1.o does. */
#define MT_DEFINE_ENTRY(name, main)                                                                                    \
    __asm__(".text\n"                                                                                                  \
            ".globl " #name "\n"                                                                                       \
            ".hidden " #name "\n" #name ":\n"                                                                          \
            "    xor %ebp, %ebp\n"                                                                                     \
            "    mov %rdx, %r9\n" /* The loader's exit handler. */                                                     \
            "    pop %rsi\n"      /* argc */                                                                           \
            "    mov %rsp, %rdx\n"                                                                                     \
            "    and $-16, %rsp\n"                                                                                     \
            "    push %rax\n"                                                                                          \
            "    push %rsp\n"                                                                                          \
            "    xor %r8d, %r8d\n"                                                                                     \
            "    xor %ecx, %ecx\n"                                                                                     \
            "    lea " #main "(%rip), %rdi\n"                                                                          \
            "    call *__libc_start_main@GOTPCREL(%rip)\n"                                                             \
            "    hlt\n")
