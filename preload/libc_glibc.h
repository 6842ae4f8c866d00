/* The glibc side of libc.h, which is the only file that includes this one. */
#pragma once

/* The signal that stops threads for a scan. glibc reserves it for setuid, so no program can block it or wait for it. */
enum { MT_LIBC_STOP_SIGNAL = 33 };

/* exit and quick_exit are a few instructions that end in a call, so their return addresses are within this many bytes
 * of their starts. */
enum { MT_EXIT_CODE_BYTES = 48 };
/* The frames that remain after main has returned: __libc_start_call_main, __libc_start_main and _start. */
enum { MT_START_FRAMES = 3 };

/* The size of the loader's struct r_found_version. After dlopen has mapped its modules, and before it relocates them,
 * it gives each an array of these by calloc. The loader's other calls to calloc have other element sizes. */
enum { MT_LOADER_VERSION_BYTES = 24 };

/* Goes into a collector's environment. Without it, glibc would reserve 64 MiB for each of the collector's threads. */
#define MT_COLLECTOR_VARIABLE "MALLOC_ARENA_MAX=1"

/* Returns the stack pointer with which the process started. It points to argc. */
extern void *__libc_stack_end;
static inline void *mt_initial_stack(void) {
    return __libc_stack_end;
}

/* Returns the head of the loader's list of modules. */
static inline struct link_map *mt_executable(void) {
    return _r_debug.r_map;
}

static inline bool mt_is_loader(const struct link_map *module) {
    return module->l_addr == _r_debug.r_ldbase;
}

/* No two blocks of libc's allocator start within 2 to this power bytes of each other. */
enum { MT_LIBC_SPACING_BITS = 5 };

/* Guesses which block libc's allocator will return next for the size of one that it has just returned. That one's first
 * word is usually the scrambled link of the free list that it was on. */
MT_INLINE uintptr_t mt_guess_next_block(const void *block) {
    return *(const uintptr_t *)block ^ (uintptr_t)block >> 12;
}

/* From glibc 2.43 on, a thread's cache also takes blocks that have a mapping each, if a tunable has raised its limit.
 */
MT_EXTERN bool mt_caches_mappings;

/* Returns how many bytes of a block from libc's allocator may have been used before. That is its usable size, or 0 if
 * the block has a fresh mapping to itself. */
MT_INLINE size_t mt_recycled_bytes(const void *block) {
    /* The word before a block is the size of its chunk, with flags in the low bits. */
    enum { FLAGS = 15, IS_MAPPED = 2 };
    size_t chunk = ((const size_t *)block)[-1];
    if (mt_unlikely(chunk & IS_MAPPED))
        return mt_caches_mappings ? (chunk & ~(size_t)FLAGS) - 2 * sizeof chunk : 0;
    return (chunk & ~(size_t)FLAGS) - sizeof chunk;
}
