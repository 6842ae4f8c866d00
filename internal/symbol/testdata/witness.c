/* Reports the stacks of allocations and the addresses of accessing instructions, as the hooks and a sampler would. */
#define _GNU_SOURCE
#include <execinfo.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "typed.h"

extern void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t), *__libc_memalign(size_t, size_t);

volatile size_t five = 5;
static const char *next_label, *next_type, *next_path;
static int block_wanted;
static char *page;

static unsigned long relative(const void *address) { return (unsigned long)address - _r_debug.r_map->l_addr; }

void keep(const void *pointer) { (void)pointer; }

void expect_block(const char *label, const char *type) { next_label = label, next_type = type, block_wanted = 1; }

static void allocated(const char *function, size_t size) {
    void *stack[12];
    if (!block_wanted) return;
    block_wanted = 0;
    int depth = backtrace(stack, 12);
    printf("block\t%s\t%s\t%s\t%zu", next_label, next_type, function, size);
    for (int i = 2; i < depth; i++) printf("\t%lu", relative(stack[i]) - 1);
    puts("");
}

void *malloc(size_t size) { return allocated("malloc", size), __libc_malloc(size); }
void *calloc(size_t count, size_t size) { return allocated("calloc", count * size), __libc_calloc(count, size); }
void *realloc(void *old, size_t size) { return allocated("realloc", size), __libc_realloc(old, size); }
void *_Znwm(size_t size) { return allocated("_Znwm", size), __libc_malloc(size); }
void *_Znam(size_t size) { return allocated("_Znam", size), __libc_malloc(size); }
int posix_memalign(void **out, size_t alignment, size_t size) {
    allocated("posix_memalign", size);
    *out = __libc_memalign(alignment, size);
    return 0;
}

static void trapped(int number, siginfo_t *info, void *context) {
    (void)number;
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    printf("access\t%s\t%s\t%s\t%lu\t%lu\n", next_label, next_type, next_path, relative((void *)registers[REG_RIP]),
           (unsigned long)((char *)info->si_addr - page));
    mprotect(page, 4096, PROT_READ | PROT_WRITE);
}

void *trap(const char *label, const char *type, const char *path) {
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = trapped, .sa_flags = SA_SIGINFO}, NULL);
    next_label = label, next_type = type, next_path = path;
    return page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

void expect_static(const void *address, const char *description) { printf("static\t%s\t%lu\n", description, relative(address)); }

/* Called as expect_local(address, description). It passes on the registers from before the call. */
__asm__(".globl expect_local\n"
        "expect_local: mov (%rsp), %rdx\n lea 8(%rsp), %rcx\n mov %rbp, %r8\n jmp print_local\n");

void print_local(const void *address, const char *description, char *next, unsigned long sp, unsigned long bp) {
    printf("local\t%s\t%lu\t%lu\t%lu\t%lu\n", description, relative(next) - 1, sp, bp, (unsigned long)address);
}
