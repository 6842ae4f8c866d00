/* A Go program ends in runtime.exit, which makes the system call itself and so passes every hook by. That function is
 * twelve bytes long, just enough for a jump to here. */
#include <string.h>
#include <sys/mman.h>

#include "libc_modules.h"
#include "life_exit.h"

enum { GO_BUILD_ID_NOTE = 4, STACK_BYTES = 1 << 16 };

/* mov 8(%rsp), %edi; mov $231, %eax; syscall; ret */
static const uint8_t go_exit[] = {0x8b, 0x7c, 0x24, 0x08, 0xb8, 0xe7, 0, 0, 0, 0x0f, 0x05, 0xc3};

/* A goroutine's stack is too small for C. The first thread to come takes this one; any other waits for the end. */
__attribute__((used)) static char *spare_stack_top;

void mt_go_exit(void) __attribute__((visibility("hidden")));
__asm__(".text\n"
        "mt_go_exit:\n"
        "    mov 8(%rsp), %edi\n"
        "    xor %eax, %eax\n"
        "    xchg %rax, spare_stack_top(%rip)\n"
        "    test %rax, %rax\n"
        "    jz 1f\n"
        "    mov %rax, %rsp\n"
        "    call mt_exit_checked\n"
        "1:  mov $34, %eax\n" /* pause */
        "    syscall\n"
        "    jmp 1b\n");

static bool is_go_note(uintptr_t at, uintptr_t end) {
    while (at + sizeof(ElfW(Nhdr)) <= end) {
        const ElfW(Nhdr) *note = (const void *)at;
        at += sizeof *note + mt_round_up(note->n_namesz, 4) + mt_round_up(note->n_descsz, 4);
        if (at <= end && note->n_type == GO_BUILD_ID_NOTE && note->n_namesz == 4 && memcmp(note + 1, "Go", 3) == 0)
            return true;
    }
    return false;
}

static void patch(uint8_t *code) {
    static char stack[STACK_BYTES] __attribute__((aligned(16)));
    uintptr_t page = (uintptr_t)code & -(uintptr_t)MT_PAGE, bytes = (uintptr_t)code + sizeof go_exit - page;
    uintptr_t target = (uintptr_t)mt_go_exit;
    /* Writable and executable at once: a policy that forbids this would also forbid the way back. */
    if (mt_syscall(SYS_mprotect, page, bytes, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
        return;
    spare_stack_top = stack + sizeof stack;
    memcpy(code, "\x48\xb8", 2); /* movabs $target, %rax */
    memcpy(code + 2, &target, sizeof target);
    memcpy(code + 10, "\xff\xe0", 2); /* jmp *%rax */
    mt_syscall(SYS_mprotect, page, bytes, PROT_READ | PROT_EXEC);
}

void mt_redirect_go_exit(void) {
    uintptr_t bias = mt_executable()->l_addr;
    struct mt_segments segments = mt_segments_of(mt_executable());
    const ElfW(Phdr) *end = segments.headers + segments.count;
    bool is_go = false;
    for (const ElfW(Phdr) *segment = segments.headers; segment < end; segment++)
        if (segment->p_type == PT_NOTE && segment->p_align == 4)
            is_go |= is_go_note(bias + segment->p_vaddr, bias + segment->p_vaddr + segment->p_memsz);
    for (const ElfW(Phdr) *segment = segments.headers; is_go && segment < end; segment++) {
        if (segment->p_type != PT_LOAD || segment->p_flags != (PF_R | PF_X))
            continue;
        uint8_t *code = memmem((void *)(bias + segment->p_vaddr), segment->p_filesz, go_exit, sizeof go_exit);
        if (code && (uintptr_t)code % 16 == 0)
            patch(code);
    }
}
