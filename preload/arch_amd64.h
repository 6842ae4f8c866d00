/* What the rest of the library needs from the processor and the system call convention. */
#pragma once

#include <features.h>

#if !defined(__x86_64__) || defined(__ILP32__) || !defined(__linux__) || !defined(__GLIBC__)
#error "memtrack supports only Linux on x86-64 with glibc"
#endif

#include <stdint.h>

/* Unlike libc's wrappers, this is no cancellation point and leaves errno alone. A failure returns -errno. */
static inline long mt_syscall6(long number, long a, long b, long c, long d, long e, long f) {
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    long result;
    __asm__ volatile("syscall"
                     : "=a"(result)
                     : "a"(number), "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return result;
}

/* The address of glibc's record of the calling thread. Static TLS lies just below it. */
static inline uintptr_t mt_thread_pointer(void) {
    uintptr_t pointer;
    __asm__("mov %%fs:0, %0" : "=r"(pointer));
    return pointer;
}

static inline void mt_prefetch_for_writing(const void *address) {
    __asm__("prefetchw (%0)" : : "r"(address));
}

/* Raises SIGTRAP. A debugger can go on from there. */
static inline void mt_breakpoint(void) {
    __asm__ volatile("int3");
}

/* The frame of a function that has been compiled with a frame pointer, which asking for it ensures. */
struct mt_frame_link {
    uintptr_t saved_fp;
    uintptr_t return_address;
};
#define MT_THIS_FRAME ((const struct mt_frame_link *)__builtin_frame_address(0))
