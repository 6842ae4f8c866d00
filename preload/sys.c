#include "sys.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <time.h>

#include "sys_memory.h"

void *mt_map_private(size_t bytes) {
    return mt_map_own(bytes, PROT_READ | PROT_WRITE, -1, 0);
}

void mt_map_over(void *start, size_t bytes) {
    mt_syscall(SYS_mmap, start, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

void mt_unmap(void *start, size_t bytes) {
    mt_unlist_own(start, bytes);
    mt_syscall(SYS_munmap, start, bytes);
}

bool mt_under_valgrind;

bool mt_readable(uintptr_t address) {
    /* Valgrind prints a complaint about the invalid call below. */
    if (mt_unlikely(mt_under_valgrind)) {
        char byte;
        struct iovec to = {&byte, 1}, from = {(void *)address, 1};
        return mt_syscall(SYS_process_vm_readv, mt_gettid(), &to, 1, &from, 1, 0) != -EFAULT;
    }
    /* rt_sigprocmask reads the new mask before it rejects the operation, so EFAULT tells us about the address. No
     * sandbox forbids this call. */
    const int no_such_operation = -1;
    return address >= mt_page_size() &&
           mt_syscall(SYS_rt_sigprocmask, no_such_operation, address & -8UL, 0, 8) != -EFAULT;
}

uint64_t mt_now_ns(void) {
    /* This avoids libc's clock_gettime, which tools like libfaketime replace. */
    struct timespec now = {0, 0};
    mt_syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

void mt_futex_wait(uint32_t *word, uint32_t expected, unsigned milliseconds) {
    struct timespec limit = {milliseconds / 1000, milliseconds % 1000 * 1000000L};
    mt_syscall(SYS_futex, word, FUTEX_WAIT, expected, &limit);
}

void mt_futex_wake(uint32_t *word) {
    mt_syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX);
}

uint64_t mt_block_signals(void) {
    /* A sandbox may emulate our system calls in a SIGSYS handler, and the kernel kills a thread that has blocked that
     * signal. */
    uint64_t all = ~(1ULL << (SIGSYS - 1)), before = 0;
    mt_syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, &before, sizeof all);
    return before;
}

void mt_set_signal_mask(uint64_t mask) {
    mt_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, 0, sizeof mask);
}

void mt_exit_now(int status) {
    mt_syscall(SYS_exit_group, status);
    for (;;)
        mt_syscall(SYS_exit, status);
}

bool mt_list_numbers(const char *path, void (*visit)(int number, int directory, void *argument), void *argument) {
    long directory = mt_syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC), bytes;
    if (directory < 0)
        return false;
    _Alignas(struct dirent64) char entries[512];
    while ((bytes = mt_syscall(SYS_getdents64, directory, entries, sizeof entries)) > 0) {
        for (const char *at = entries; at < entries + bytes; at += ((const struct dirent64 *)at)->d_reclen) {
            const char *name = at + offsetof(struct dirent64, d_name);
            if (*name != '.')
                visit((int)mt_parse_decimal(name), (int)directory, argument);
        }
    }
    mt_syscall(SYS_close, directory);
    return bytes == 0;
}

static void close_listed(int descriptor, int directory, void *first) {
    if (descriptor >= *(int *)first && descriptor != directory)
        mt_syscall(SYS_close, descriptor);
}

/* To try every number is the last resort, since it takes seconds where system calls are slow, as under gVisor. */
void mt_close_from(int first) {
    enum { CLOSE_RANGE = 436, MAX_DESCRIPTORS = 65536 };
    if (mt_syscall(CLOSE_RANGE, first, ~0U, 0) < 0 && !mt_list_numbers("/proc/self/fd", close_listed, &first))
        for (int descriptor = first; descriptor < MAX_DESCRIPTORS; descriptor++)
            mt_syscall(SYS_close, descriptor);
}
