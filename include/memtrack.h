/* memtrack.h: tell memtrack about loops, actors, pools and tests, and ask it about the heap.
 *
 * There is nothing to link. If the program runs without libmemtrack.so, or MEMTRACK_DISABLE is defined, every function
 * does nothing and returns 0. Any thread may call them, and they leave errno alone. Names are copied, up to 255 bytes.
 * The header is valid C99 and C++. */
#ifndef MEMTRACK_H
#define MEMTRACK_H

#include <stddef.h>
#include <stdint.h>

#if defined(__linux__) && defined(__GNUC__) && !defined(MEMTRACK_DISABLE)
#include <errno.h>
#include <sys/mman.h>
#define MEMTRACK_FINDS_LIBRARY_
#endif

#ifdef __GNUC__
/* Always inlined, so that a stack starts in the caller. */
#define MEMTRACK_FUNCTION_ static __inline__ __attribute__((__always_inline__, __unused__))
#else
#define MEMTRACK_FUNCTION_ static inline
#endif

/* The figures of the calling process, as in the JSON report. In a sampled run they are estimates. */
struct memtrack_stats {
    uint64_t allocations;
    uint64_t frees;
    /* Requested bytes: the total of all allocations, the total of the live blocks, and the peak of the latter. */
    uint64_t allocated_bytes;
    uint64_t live_bytes;
    uint64_t peak_bytes;
};

/* Mark one iteration of a loop, such as a request. memtrack reports the sites whose live bytes keep growing from
 * iteration to iteration. Loops may nest, and several threads may run the same one. */
MEMTRACK_FUNCTION_ void memtrack_iteration_begin(const char *loop);
MEMTRACK_FUNCTION_ void memtrack_iteration_end(const char *loop);

/* From now on, the blocks that this thread allocates belong to the named actor, whoever frees them. NULL or "" returns
 * to the thread itself. */
MEMTRACK_FUNCTION_ void memtrack_set_actor(const char *name);
/* Returns the live bytes of the thread's current actor, or of the thread if it has none, as of this call. */
MEMTRACK_FUNCTION_ size_t memtrack_actor_bytes(void);

/* From now on, the leaks of this thread and of the threads that it starts are reported as those of the named test case.
 * NULL or "" ends the case. The name may have up to 511 bytes. GoogleTest, Catch2, Check, cmocka and Unity need no such
 * call. */
MEMTRACK_FUNCTION_ void memtrack_set_test(const char *name);

/* Report that a pool or an arena hands out an object, or takes it back. `space` is the name of the pool. */
MEMTRACK_FUNCTION_ void memtrack_track_alloc(void *block, size_t size, const char *space);
MEMTRACK_FUNCTION_ void memtrack_track_free(void *block, const char *space);

/* Fills *stats and returns 1. If the process is not tracked, it zeroes *stats and returns 0. */
MEMTRACK_FUNCTION_ int memtrack_get_stats(struct memtrack_stats *stats);
/* Scans for leaks, and returns the bytes that have been lost since the last call. */
MEMTRACK_FUNCTION_ size_t memtrack_check(void);

/* ---- The rest is not for use by programs. ---- */

/* The library's table of functions. Members are only ever added, at the end. */
struct memtrack_calls_ {
    size_t size;
    void (*iteration_begin)(const char *loop);
    void (*iteration_end)(const char *loop);
    void (*set_actor)(const char *name);
    size_t (*actor_bytes)(void);
    void (*track_alloc)(void *block, size_t size, const char *space);
    void (*track_free)(void *block, const char *space);
    int (*get_stats)(struct memtrack_stats *stats);
    size_t (*check)(void);
    void (*set_test)(const char *name);
};

/* To find the table, we mmap no bytes from this descriptor. The library's hook returns the table, whereas the kernel
 * refuses the call. A weak symbol would not work in a program that is not position-independent, because the linker
 * binds it to null, and dlsym may need another library. */
#define MEMTRACK_DESCRIPTOR_ (-0x6d74726b)

#if defined(__cplusplus) && __cplusplus >= 201103L
#define MEMTRACK_NULL_ nullptr
#else
#define MEMTRACK_NULL_ NULL
#endif
#ifdef __cplusplus
#define MEMTRACK_TABLE_(address) static_cast<const memtrack_calls_ *>(address)
#else
#define MEMTRACK_TABLE_(address) (address)
#endif

/* Returns the library's table, or a null pointer. */
MEMTRACK_FUNCTION_ const struct memtrack_calls_ *memtrack_library_(void) {
#ifdef MEMTRACK_FINDS_LIBRARY_
    static void *known;
    void *table = __atomic_load_n(&known, __ATOMIC_RELAXED);
    if (__builtin_expect(!table, 0)) {
        int saved = errno;
        table = mmap(MEMTRACK_NULL_, 0, PROT_NONE, MAP_PRIVATE, MEMTRACK_DESCRIPTOR_, 0);
        errno = saved;
        __atomic_store_n(&known, table, __ATOMIC_RELAXED);
    }
    if (table != MAP_FAILED)
        return MEMTRACK_TABLE_(table);
#endif
    return MEMTRACK_NULL_;
}

/* Prevents a tail call, which would remove the caller from the recorded stack. */
#ifdef __GNUC__
#define MEMTRACK_STAY_() __asm__ __volatile__("")
#else
#define MEMTRACK_STAY_()
#endif

MEMTRACK_FUNCTION_ void memtrack_iteration_begin(const char *loop) {
    const struct memtrack_calls_ *memtrack_ = memtrack_library_();
    if (memtrack_)
        memtrack_->iteration_begin(loop);
}

MEMTRACK_FUNCTION_ void memtrack_iteration_end(const char *loop) {
    const struct memtrack_calls_ *memtrack_ = memtrack_library_();
    if (memtrack_)
        memtrack_->iteration_end(loop);
}

MEMTRACK_FUNCTION_ void memtrack_set_actor(const char *name) {
    const struct memtrack_calls_ *memtrack_ = memtrack_library_();
    if (memtrack_)
        memtrack_->set_actor(name);
}

MEMTRACK_FUNCTION_ size_t memtrack_actor_bytes(void) {
    const struct memtrack_calls_ *memtrack_ = memtrack_library_();
    return memtrack_ ? memtrack_->actor_bytes() : 0;
}

MEMTRACK_FUNCTION_ void memtrack_set_test(const char *name) {
    const struct memtrack_calls_ *memtrack_ = memtrack_library_();
    /* The table of an older library ends before this member. */
    if (memtrack_ && memtrack_->size > offsetof(struct memtrack_calls_, set_test))
        memtrack_->set_test(name);
}

MEMTRACK_FUNCTION_ void memtrack_track_alloc(void *block, size_t size, const char *space) {
    const struct memtrack_calls_ *memtrack_ = memtrack_library_();
    if (memtrack_) {
        memtrack_->track_alloc(block, size, space);
        MEMTRACK_STAY_();
    }
}

MEMTRACK_FUNCTION_ void memtrack_track_free(void *block, const char *space) {
    const struct memtrack_calls_ *memtrack_ = memtrack_library_();
    if (memtrack_) {
        memtrack_->track_free(block, space);
        MEMTRACK_STAY_();
    }
}

MEMTRACK_FUNCTION_ int memtrack_get_stats(struct memtrack_stats *stats) {
    const struct memtrack_calls_ *memtrack_ = memtrack_library_();
    stats->allocations = stats->frees = stats->allocated_bytes = stats->live_bytes = stats->peak_bytes = 0;
    return memtrack_ ? memtrack_->get_stats(stats) : 0;
}

MEMTRACK_FUNCTION_ size_t memtrack_check(void) {
    const struct memtrack_calls_ *memtrack_ = memtrack_library_();
    if (!memtrack_)
        return 0;
#if defined(__GNUC__) && defined(__x86_64__)
        /* A register that the caller no longer needs may still point to a block that it has just lost. Clearing the
         * registers makes the compiler move the values that it does need elsewhere. Asking for the frame's address
         * keeps data out of rbp. */
#define MEMTRACK_CLEAR_(name) __asm__ __volatile__("xor {%%" name ", %%" name "|" name ", " name "}" : : : name, "cc")
    __asm__ __volatile__("" : : "r"(__builtin_frame_address(0)) : "memory");
    MEMTRACK_CLEAR_("r12");
    MEMTRACK_CLEAR_("r13");
    MEMTRACK_CLEAR_("r14");
    MEMTRACK_CLEAR_("r15");
#ifndef __clang__ /* Clang may address the frame through rbx, even if an asm clobbers it. */
    MEMTRACK_CLEAR_("rbx");
#endif
#endif
    return memtrack_->check();
}

#endif
