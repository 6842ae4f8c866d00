/* Every symbol that libmemtrack.so interposes, and nothing else. The work is done under preload/. */
#include <fcntl.h>
#include <malloc.h>
#include <pty.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "preload/hook_alloc.h"
#include "preload/hook_api.h"
#include "preload/hook_operators.h"
#include "preload/life_exit.h"
#include "preload/life_fork.h"
#include "preload/life_request.h"
#include "preload/record_writer.h"

#define CALLER __builtin_return_address(0)

/* ---- The C allocator ---- */

MT_EXPORT void *malloc(size_t size) {
    return mt_skips(size) ? mt_next.malloc(size) : mt_malloc(size);
}

MT_INLINE void release(void *block, const void *caller) {
    if (mt_skips_free(block, caller))
        mt_next.free(block);
    else
        mt_free(block);
}

MT_EXPORT void free(void *block) {
    release(block, CALLER);
}

MT_EXPORT void *calloc(size_t count, size_t size) {
    return mt_skips(count * size) ? mt_next.calloc(count, size) : mt_calloc(count, size);
}

MT_INLINE void *resize(void *block, size_t size, enum mt_function function) {
    return !*mt_filter_cell(block) && mt_skips(size) ? mt_next.realloc(block, size) : mt_realloc(block, size, function);
}

MT_EXPORT void *realloc(void *block, size_t size) {
    return resize(block, size, MT_FUNCTION_REALLOC);
}

MT_EXPORT void *reallocarray(void *block, size_t count, size_t size) {
    mt_ensure_started();
    if (mt_unlikely(mt_bypass))
        return MT_NEXT(reallocarray)(block, count, size);
    if (size && count > SIZE_MAX / size) {
        errno = ENOMEM;
        return NULL;
    }
    return resize(block, count * size, MT_FUNCTION_REALLOCARRAY);
}

MT_EXPORT int posix_memalign(void **result, size_t alignment, size_t size) {
    return mt_skips(size) ? mt_next.posix_memalign(result, alignment, size)
                          : mt_posix_memalign(result, alignment, size);
}

MT_EXPORT void *aligned_alloc(size_t alignment, size_t size) {
    return mt_skips(size) ? mt_next.aligned_alloc(alignment, size)
                          : mt_memalign(alignment, size, MT_FUNCTION_ALIGNED_ALLOC);
}

MT_EXPORT void *memalign(size_t alignment, size_t size) {
    return mt_skips(size) ? mt_next.memalign(alignment, size) : mt_memalign(alignment, size, MT_FUNCTION_MEMALIGN);
}

MT_EXPORT void *valloc(size_t size) {
    return mt_memalign(mt_page_size(), size, MT_FUNCTION_VALLOC);
}

MT_EXPORT void *pvalloc(size_t size) {
    return mt_memalign(mt_page_size(), size, MT_FUNCTION_PVALLOC);
}

MT_EXPORT size_t malloc_usable_size(void *block) {
    static bool noted;
    if (mt_unlikely(!noted)) {
        if (mt_is_tracking())
            mt_raise_flag(MT_FLAG_USES_SLOP);
        noted = true;
    }
    return mt_next.malloc_usable_size(block);
}

/* ---- C++ ---- */

#define DEFINE_NEW(name, function, alignment, parameters, arguments)                                                   \
    MT_EXPORT void *name parameters {                                                                                  \
        void *(*next)parameters = mt_forwarding(MT_OPERATOR##name);                                                    \
        return mt_unlikely(next) ? next arguments : mt_new(size, alignment, function);                                 \
    }
MT_NEW_OPERATORS(DEFINE_NEW)

#define DEFINE_DELETE(name, parameters, arguments)                                                                     \
    MT_EXPORT void name parameters {                                                                                   \
        void(*next) parameters = mt_forwarding(MT_OPERATOR##name);                                                     \
        if (mt_unlikely(next))                                                                                         \
            next arguments;                                                                                            \
        else                                                                                                           \
            release(block, CALLER);                                                                                    \
    }
MT_DELETE_OPERATORS(DEFINE_DELETE)

/* ---- Address space: the scan must tell the allocator's memory from the program's ---- */

static bool is_allocator(const void *caller) {
    return !mt_next.is_libc && mt_within(mt_layout.allocator, (uintptr_t)caller);
}

static void note_mapping(const void *caller, const void *start, size_t bytes, enum mt_mapping change) {
    uintptr_t address = (uintptr_t)start;
    /* Skip a range that the kernel would refuse. MAP_FAILED is the start of one. */
    if (mt_state.sampled || address % mt_page_size() || !mt_fits_record(address | bytes))
        return;
    if (is_allocator(caller))
        mt_send_words(MT_RECORD_CLAIM, address, address + bytes,
                      change == MT_MAPPING_UNMAPPED ? MT_OWNER_NOBODY : MT_OWNER_ALLOCATOR);
    else
        mt_send_mapping(start, bytes, change);
}

MT_EXPORT void *mmap(void *address, size_t bytes, int protection, int flags, int file, off_t offset) {
    mt_ensure_started();
    /* This is how memtrack.h finds the library. */
    if (mt_unlikely(file == MEMTRACK_DESCRIPTOR_ && !bytes))
        return (void *)&mt_calls;
    void *start = MT_NEXT(mmap)(address, bytes, protection, flags, file, offset);
    note_mapping(CALLER, start, bytes, MT_MAPPING_MAPPED);
    return start;
}

MT_EXPORT void *mmap64(void *, size_t, int, int, int, off64_t) __attribute__((alias("mmap")));

MT_EXPORT int munmap(void *start, size_t bytes) {
    note_mapping(CALLER, start, bytes, MT_MAPPING_UNMAPPED);
    return MT_NEXT(munmap)(start, bytes);
}

MT_EXPORT void *mremap(void *old, size_t old_bytes, size_t bytes, int flags, ...) {
    enum { DONTUNMAP = 4 };
    va_list rest;
    va_start(rest, flags);
    void *wanted = flags & (MREMAP_FIXED | DONTUNMAP) ? va_arg(rest, void *) : NULL;
    va_end(rest);
    mt_ensure_started();
    if (!(flags & DONTUNMAP))
        note_mapping(CALLER, old, old_bytes, MT_MAPPING_UNMAPPED);
    void *start = MT_NEXT(mremap)(old, old_bytes, bytes, flags, wanted);
    if (start == MAP_FAILED)
        note_mapping(CALLER, old, old_bytes, MT_MAPPING_REMAPPED);
    else
        note_mapping(CALLER, start, bytes, MT_MAPPING_REMAPPED);
    return start;
}

/* Memory from brk and sbrk counts as the allocator's, unless the program moves the break itself. */
static void note_break(const void *caller, uintptr_t before, uintptr_t after) {
    if (after > before && !is_allocator(caller))
        mt_send_words(MT_RECORD_CLAIM, before, after, MT_OWNER_PROGRAM);
    else if (after < before)
        mt_send_words(MT_RECORD_CLAIM, after, before, MT_OWNER_NOBODY);
}

MT_EXPORT void *sbrk(intptr_t change) {
    mt_ensure_started();
    void *before = MT_NEXT(sbrk)(change);
    if (before != (void *)-1)
        note_break(CALLER, (uintptr_t)before, (uintptr_t)before + (uintptr_t)change);
    return before;
}

MT_EXPORT int brk(void *end) {
    mt_ensure_started();
    uintptr_t before = (uintptr_t)mt_syscall(SYS_brk, 0);
    int result = MT_NEXT(brk)(end);
    note_break(CALLER, before, (uintptr_t)mt_syscall(SYS_brk, 0));
    return result;
}

/* An alternate signal stack is often a heap block that only the kernel points to. A copy of the pointer in TLS keeps it
 * reachable for as long as the thread lives. */
MT_EXPORT int sigaltstack(const stack_t *wanted, stack_t *before) {
    static MT_TLS void *volatile installed __attribute__((used));
    int result = MT_NEXT(sigaltstack)(wanted, before);
    if (result == 0 && wanted)
        installed = wanted->ss_flags & SS_DISABLE ? NULL : wanted->ss_sp;
    return result;
}

/* ---- Forks ---- */

#define FORK_THROUGH(call)                                                                                             \
    ({                                                                                                                 \
        struct mt_fork record;                                                                                         \
        mt_before_fork(&record);                                                                                       \
        int result = call;                                                                                             \
        mt_after_fork(&record, result);                                                                                \
        result;                                                                                                        \
    })

MT_EXPORT pid_t fork(void) {
    return FORK_THROUGH(MT_NEXT(fork)());
}

MT_EXPORT pid_t _Fork(void) {
    return FORK_THROUGH(MT_NEXT(_Fork)());
}

MT_EXPORT int forkpty(int *master, char *name, const struct termios *settings, const struct winsize *size) {
    return FORK_THROUGH(MT_NEXT(forkpty)(master, name, settings, size));
}

MT_EXPORT int clone(int (*body)(void *), void *stack, int flags, void *argument, ...) {
    va_list more;
    va_start(more, argument);
    void *parent_tid = va_arg(more, void *), *tls = va_arg(more, void *), *child_tid = va_arg(more, void *);
    va_end(more);
    if (flags & (CLONE_VM | CLONE_SETTLS))
        return MT_NEXT(clone)(body, stack, flags, argument, parent_tid, tls, child_tid);
    struct mt_clone child = {.body = body, .argument = argument};
    mt_before_fork(&child.fork);
    int result = MT_NEXT(clone)(mt_run_clone, stack, flags, &child, parent_tid, tls, child_tid);
    mt_after_fork(&child.fork, result);
    return result;
}

/* libc's daemon would fork and exit without going through the hooks, so this is a full replacement. */
MT_EXPORT int daemon(int keep_directory, int keep_descriptors) {
    pid_t child = fork();
    if (child > 0)
        mt_exit_checked(0);
    if (child < 0 || setsid() < 0)
        return -1;
    if (!keep_directory)
        mt_syscall(SYS_chdir, "/");
    int null = keep_descriptors ? -1 : open("/dev/null", O_RDWR);
    for (int standard = 0; null >= 0 && standard <= 2; standard++)
        dup2(null, standard);
    if (null > 2)
        close(null);
    return keep_descriptors || null >= 0 ? 0 : -1;
}

/* ---- Execs ---- */

#define DEFINE_EXEC(name, program, parameters, arguments)                                                              \
    MT_EXPORT int name parameters {                                                                                    \
        bool holds_off_scans = mt_hold_off_scans();                                                                    \
        mt_before_exec(program);                                                                                       \
        int result = MT_NEXT(name) arguments;                                                                          \
        mt_after_failed_exec();                                                                                        \
        if (holds_off_scans)                                                                                           \
            mt_allow_scans();                                                                                          \
        return result;                                                                                                 \
    }
DEFINE_EXEC(execve, path, (const char *path, char *const argv[], char *const envp[]), (path, argv, envp))
DEFINE_EXEC(execv, path, (const char *path, char *const argv[]), (path, argv))
DEFINE_EXEC(execvp, file, (const char *file, char *const argv[]), (file, argv))
DEFINE_EXEC(execvpe, file, (const char *file, char *const argv[], char *const envp[]), (file, argv, envp))
DEFINE_EXEC(fexecve, NULL, (int file, char *const argv[], char *const envp[]), (file, argv, envp))
DEFINE_EXEC(execveat, directory == AT_FDCWD ? path : NULL,
            (int directory, const char *path, char *const argv[], char *const envp[], int flags),
            (directory, path, argv, envp, flags))

#define DEFINE_EXEC_LIST(name, call)                                                                                   \
    MT_EXPORT int name(const char *path, const char *first, ...) {                                                     \
        va_list more;                                                                                                  \
        size_t count = 1;                                                                                              \
        for (va_start(more, first); va_arg(more, char *);)                                                             \
            count++;                                                                                                   \
        va_end(more);                                                                                                  \
        char *argv[count + 1];                                                                                         \
        argv[0] = (char *)first;                                                                                       \
        va_start(more, first);                                                                                         \
        for (size_t i = 1; i <= count; i++)                                                                            \
            argv[i] = va_arg(more, char *);                                                                            \
        int result = call;                                                                                             \
        va_end(more);                                                                                                  \
        return result;                                                                                                 \
    }
DEFINE_EXEC_LIST(execl, execv(path, argv))
DEFINE_EXEC_LIST(execlp, execvp(path, argv))
DEFINE_EXEC_LIST(execle, execve(path, argv, va_arg(more, char **)))

#define DEFINE_SPAWN(name)                                                                                             \
    MT_EXPORT int name(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,                        \
                       const posix_spawnattr_t *attributes, char *const argv[], char *const envp[]) {                  \
        pid_t unwanted, *child = pid ? pid : &unwanted;                                                                \
        mt_send_program(path);                                                                                         \
        int error = MT_NEXT(name)(child, path, actions, attributes, argv, envp);                                       \
        if (!error)                                                                                                    \
            mt_send_value(MT_RECORD_SPAWN, (uint64_t)*child);                                                          \
        return error;                                                                                                  \
    }
DEFINE_SPAWN(posix_spawn)
DEFINE_SPAWN(posix_spawnp)

/* ---- Exits ---- */

MT_EXPORT void _exit(int status) {
    mt_ensure_started();
    /* A sanitizer intercepts _exit to do its own checks. */
    if (mt_bypass == MT_FLAG_SANITIZER)
        MT_NEXT(_exit)(status);
    mt_exit_checked(status);
}

MT_EXPORT void _Exit(int status) {
    mt_exit_checked(status);
}

MT_EXPORT int __cxa_atexit(void (*handler)(void *), void *argument, void *module) {
    mt_register_exit_handlers();
    return MT_NEXT(__cxa_atexit)(handler, argument, module);
}

MT_EXPORT int __cxa_at_quick_exit(void (*handler)(void *), void *module) {
    mt_register_exit_handlers();
    return MT_NEXT(__cxa_at_quick_exit)(handler, module);
}

MT_EXPORT int on_exit(void (*handler)(int, void *), void *argument) {
    mt_register_exit_handlers();
    return MT_NEXT(on_exit)(handler, argument);
}

/* ---- Sanitizers ---- */

/* Without this, AddressSanitizer ends the program because its runtime is not the first library. */
MT_EXPORT const char *__asan_default_options(void) {
    return "verify_asan_link_order=0";
}

/* LeakSanitizer's interface is for code that already calls it through weak references. If the program has the real one,
 * each call is forwarded to that. */
#define OR_SANITIZER(name, arguments)                                                                                  \
    mt_ensure_started();                                                                                               \
    if (mt_bypass == MT_FLAG_SANITIZER && MT_NEXT(name))                                                               \
        return MT_NEXT(name) arguments;

MT_EXPORT void __lsan_disable(void) {
    OR_SANITIZER(__lsan_disable, ())
    mt_thread.disabled++;
}

MT_EXPORT void __lsan_enable(void) {
    OR_SANITIZER(__lsan_enable, ())
    mt_thread.disabled -= mt_thread.disabled > 0;
}

MT_EXPORT void __lsan_ignore_object(const void *inside) {
    OR_SANITIZER(__lsan_ignore_object, (inside))
    if (mt_fits_record((uintptr_t)inside))
        mt_send_value(MT_RECORD_IGNORE, (uintptr_t)inside);
}

MT_EXPORT void __lsan_register_root_region(const void *start, size_t bytes) {
    OR_SANITIZER(__lsan_register_root_region, (start, bytes))
    mt_send_words(MT_RECORD_ROOT_REGION, (uintptr_t)start, (uintptr_t)start + bytes, true);
}

MT_EXPORT void __lsan_unregister_root_region(const void *start, size_t bytes) {
    OR_SANITIZER(__lsan_unregister_root_region, (start, bytes))
    mt_send_words(MT_RECORD_ROOT_REGION, (uintptr_t)start, (uintptr_t)start + bytes, false);
}

MT_EXPORT void __lsan_do_leak_check(void) {
    enum { LEAK_STATUS = 23 };
    OR_SANITIZER(__lsan_do_leak_check, ())
    if (mt_request_check(MT_REQUEST_FINAL_CHECK))
        mt_exit_checked(LEAK_STATUS);
}

MT_EXPORT int __lsan_do_recoverable_leak_check(void) {
    OR_SANITIZER(__lsan_do_recoverable_leak_check, ())
    return mt_request_check(MT_REQUEST_CHECK);
}
