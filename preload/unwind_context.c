#include "unwind_context.h"

#include <cpuid.h>
#include <signal.h>
#include <string.h>

#include "libc_next.h"
#include "unwind_cfi.h"
#include "unwind_walk.h"
#include "wire_modules.h"

enum { RED_ZONE = 128, MAX_FRAMES = 1 << 20 };
/* exit and quick_exit are a few instructions that end in a call. */
enum { EXIT_CODE_BYTES = 48 };
/* After main returns, these remain: __libc_start_call_main, __libc_start_main and _start. */
enum { START_FRAMES = 3 };

static const int callee_saved[] = {MT_RBX, MT_FP, MT_R12, MT_R12 + 1, MT_R12 + 2, MT_R15};

struct cursor {
    uintptr_t registers[MT_COLUMNS];
    uintptr_t readable_page;
    bool crossed_signal;
};

static bool read_word(struct cursor *cursor, uintptr_t address, uintptr_t *word) {
    uintptr_t page = address / MT_PAGE;
    if (address % 8 || (page != cursor->readable_page && !mt_readable(address)))
        return false;
    cursor->readable_page = page;
    *word = *(const uintptr_t *)address;
    return true;
}

static void load_interrupted(struct cursor *cursor, const ucontext_t *interrupted) {
    static const int by_column[MT_COLUMNS] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                              REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                              REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    for (int column = 0; column < MT_COLUMNS; column++)
        cursor->registers[column] = (uintptr_t)interrupted->uc_mcontext.gregs[by_column[column]];
    cursor->registers[MT_RETURN]++;
}

/* Moves to the caller with every callee-saved register. On failure the cursor stays where it was. */
static bool step_out(struct cursor *cursor) {
    const uintptr_t *now = cursor->registers, pc = now[MT_RETURN];
    struct mt_module module;
    struct mt_row row;
    if (pc == mt_coroutine_end || !mt_find_module(pc - 1, &module) || !mt_find_row(module.frame_index, pc - 1, &row))
        return false;
    if (row.is_signal_frame) {
        if (!mt_readable(now[MT_SP]) || !mt_readable(now[MT_SP] + offsetof(ucontext_t, uc_mcontext.fpregs)))
            return false;
        cursor->crossed_signal = true;
        load_interrupted(cursor, (const ucontext_t *)now[MT_SP]);
        return true;
    }
    struct cursor caller = *cursor;
    uintptr_t cfa = now[row.cfa_register] + (uintptr_t)row.cfa_offset;
    if ((row.cfa_indirect && !read_word(&caller, cfa, &cfa)) || cfa <= now[MT_SP] || row.saving[MT_RETURN] != MT_AT_CFA)
        return false;
    for (int column = 0; column < MT_COLUMNS; column++) {
        uintptr_t base = row.saving[column] == MT_AT_CFA ? cfa : row.saving[column] == MT_AT_FP ? now[MT_FP] : 0;
        if (base && !read_word(&caller, base + (uintptr_t)row.offset[column], &caller.registers[column]))
            return false;
    }
    caller.registers[MT_SP] = cfa;
    *cursor = caller;
    return true;
}

/* A coroutine's or a signal handler's stack may be an array in one of the thread's frames, with live ones below it. */
static bool may_have_frames_below(struct cursor cursor) {
    uintptr_t first = cursor.registers[MT_SP];
    for (int frames = 0; frames < MAX_FRAMES && step_out(&cursor); frames++)
        if (cursor.registers[MT_SP] < first)
            return true;
    return cursor.registers[MT_RETURN] == mt_coroutine_end;
}

static bool is_in(const struct cursor *cursor, struct mt_range code) {
    return mt_within(code, cursor->registers[MT_RETURN]);
}

static bool is_in_function(const struct cursor *cursor, const char *name) {
    return cursor->registers[MT_RETURN] - (uintptr_t)mt_symbol_in(mt_libc, name) <= EXIT_CODE_BYTES;
}

static void leave_start_frames(struct cursor *cursor) {
    struct cursor outer = *cursor;
    for (int frames = 1; frames < START_FRAMES && is_in(&outer, mt_layout.libc) && step_out(&outer);)
        frames++;
    struct cursor beyond = outer;
    if (!outer.crossed_signal && !step_out(&beyond))
        *cursor = outer;
}

static void leave_exit(struct cursor *cursor) {
    struct cursor outer = *cursor;
    while (is_in(&outer, mt_layout.libc) && !outer.crossed_signal) {
        bool is_exit = is_in_function(&outer, "exit") || is_in_function(&outer, "quick_exit");
        if (!step_out(&outer))
            return;
        if (is_exit) {
            *cursor = outer;
            leave_start_frames(cursor);
            return;
        }
    }
}

static void describe(struct mt_context *context, const struct cursor *cursor) {
    *context = (struct mt_context){
        .thread_pointer = mt_thread_pointer(),
        .stack_pointer = cursor->registers[MT_SP],
        .whole_stack = may_have_frames_below(*cursor),
        .tid = mt_gettid(),
    };
}

void mt_describe_caller(struct mt_context *context) {
    struct cursor cursor = {0};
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
                     : "D"(cursor.registers)
                     : "rax", "memory");
    while (is_in(&cursor, mt_layout.library) && step_out(&cursor))
        continue;
    leave_exit(&cursor);
    describe(context, &cursor);
    for (size_t i = 0; i < mt_count(callee_saved); i++)
        context->registers[i] = cursor.registers[callee_saved[i]];
}

/* The parts of an XSAVE area that hold vector registers: XMM, the upper halves of YMM and ZMM, and ZMM16 to ZMM31. */
static struct {
    unsigned component, offset, size;
} vector_parts[MT_CONTEXT_RANGES] = {{1, 160, 256}, {2, 0, 0}, {6, 0, 0}, {7, 0, 0}};
enum { XSAVE_MAGIC_AT = 464, XSAVE_MAGIC = 0x46505853, XSAVE_IN_USE_AT = 512 };

/* Threads that do this at once all store the same values. cpuid is slow in a virtual machine, so few have to. */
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

/* Parts that are not in use are not written, and still hold whatever was on the stack. */
static void find_vector_registers(struct mt_context *context, const char *area) {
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

/* The kernel leaves the address after a system call in rcx, and rewinds to the call if it is to be restarted. */
static bool waits_in_libc(const ucontext_t *interrupted) {
    const greg_t *registers = interrupted->uc_mcontext.gregs;
    return mt_within(mt_layout.libc, (uintptr_t)registers[REG_RIP]) &&
           (registers[REG_RCX] == registers[REG_RIP] || registers[REG_RCX] == registers[REG_RIP] + 2);
}

void mt_describe_interrupted(struct mt_context *context, const ucontext_t *interrupted) {
    struct cursor cursor = {0};
    load_interrupted(&cursor, interrupted);
    describe(context, &cursor);
    memcpy(context->registers, cursor.registers, sizeof context->registers);
    /* The call into libc ended the life of whatever the program had in the red zone and the vector registers. */
    if (waits_in_libc(interrupted))
        return;
    context->stack_pointer -= RED_ZONE;
    if (interrupted->uc_mcontext.fpregs)
        find_vector_registers(context, (const char *)interrupted->uc_mcontext.fpregs);
}

void mt_return_from_signal(void) __attribute__((visibility("hidden")));
__asm__(".text\n"
        "mt_return_from_signal:\n"
        "    mov $15, %eax\n" /* rt_sigreturn */
        "    syscall\n");

void mt_install_handler(int number, mt_handler *handler, mt_handler **previous) {
    enum { HAS_RESTORER = 0x04000000 };
    struct {
        mt_handler *handler;
        unsigned long flags;
        void (*restorer)(void);
        uint64_t mask;
    } action = {handler, SA_SIGINFO | SA_ONSTACK | SA_RESTART | HAS_RESTORER, mt_return_from_signal, ~0ULL}, old = {0};
    mt_syscall(SYS_rt_sigaction, number, 0, &old, sizeof old.mask);
    if (old.handler != handler)
        *previous = (uintptr_t)old.handler > (uintptr_t)SIG_IGN ? old.handler : NULL;
    mt_syscall(SYS_rt_sigaction, number, &action, 0, sizeof action.mask);
}
