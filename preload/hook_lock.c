#include "hook_lock.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "libc_next.h"
#include "sys_memory.h"
#include "sys_sandbox.h"

/* MCL_ONFAULT and MLOCK_ONFAULT, which old headers lack. */
enum { ALL_ON_FAULT = 4, RANGE_ON_FAULT = 1 };

/* One pass over the program's mappings. It adds up their sizes, and locks them if flags is not 0. */
struct pass {
    int flags;
    size_t bytes;
};

static struct mt_range next_of_memtrack(uintptr_t address) {
    struct mt_range own = mt_next_own(address), library = mt_layout.library;
    return library.end > address && library.start < own.start ? library : own;
}

/* Like mlockall, this ignores the pages that cannot be faulted in, such as guard pages. */
static void visit_range(struct pass *pass, uintptr_t start, size_t bytes) {
    pass->bytes += bytes;
    if (pass->flags & ALL_ON_FAULT)
        mt_syscall(SYS_mlock2, start, bytes, RANGE_ON_FAULT);
    else if (pass->flags)
        mt_syscall(SYS_mlock, start, bytes);
}

/* The kernel joins adjacent mappings, so one of them may be partly the program's and partly ours. */
static void visit_mapping(struct pass *pass, uintptr_t start, uintptr_t end) {
    while (start < end) {
        struct mt_range own = next_of_memtrack(start);
        if (own.start > start)
            visit_range(pass, start, (own.start < end ? own.start : end) - start);
        start = own.end;
    }
}

/* Returns false if the list of mappings cannot be read. Each of its lines starts with "START-END ". */
static bool visit_mappings(struct pass *pass) {
    long file = mt_syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
    file = file < 0 ? mt_syscall(SYS_openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC) : file;
    if (file < 0)
        return false;
    char text[512];
    uintptr_t bounds[2] = {0, 0};
    size_t field = 0;
    long length;
    while ((length = mt_syscall(SYS_read, file, text, sizeof text)) > 0) {
        for (const char *c = text; c < text + length; c++) {
            if (*c == '\n') {
                /* The vsyscall page has a kernel address, and is no part of the address space. */
                if ((intptr_t)bounds[0] >= 0)
                    visit_mapping(pass, bounds[0], bounds[1]);
                bounds[0] = bounds[1] = field = 0;
            } else if (*c == '-' || *c == ' ') {
                field++;
            } else if (field < mt_count(bounds)) {
                bounds[field] = bounds[field] << 4 | (uintptr_t)(*c <= '9' ? *c - '0' : *c - 'a' + 10);
            }
        }
    }
    mt_syscall(SYS_close, file);
    return length == 0 && pass->bytes;
}

static bool may_lock(size_t bytes) {
    struct rlimit limit = {0, 0};
    mt_syscall(SYS_prlimit64, 0, RLIMIT_MEMLOCK, 0, &limit);
    if (bytes <= limit.rlim_cur)
        return mt_syscall(SYS_mlock, 0, 0) == 0;
    /* Only the kernel knows whether the limit applies, since a capability in a user namespace does not lift it. An
     * inaccessible mapping is charged like any other, but gets no pages. */
    size_t excess = limit.rlim_cur + mt_page_size();
    long trial = mt_syscall(SYS_mmap, 0, excess, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);
    if (mt_failed(trial))
        return false;
    mt_syscall(SYS_munmap, trial, excess);
    return mt_syscall(SYS_mlock, 0, 0) == 0;
}

/* Leaves the work to the kernel, and then unlocks memtrack's memory. */
static long lock_by_kernel(int flags) {
    bool before = mt_load(&mt_locks_new_mappings);
    mt_store(&mt_locks_new_mappings, before || flags & MCL_FUTURE);
    long result = mt_syscall(SYS_mlockall, flags);
    mt_store(&mt_locks_new_mappings, result == 0 ? flags & MCL_FUTURE : before);
    if (result == 0 && flags & MCL_CURRENT)
        for (struct mt_range own = next_of_memtrack(0); own.start < own.end; own = next_of_memtrack(own.end))
            mt_syscall(SYS_munlock, own.start, own.end - own.start);
    return result;
}

static long lock_one_by_one(int flags) {
    struct pass survey = {0, 0}, locking = {flags, 0};
    if (!visit_mappings(&survey) || !may_lock(survey.bytes))
        return lock_by_kernel(flags);
    /* The rule for new mappings comes first, so that none which another thread makes meanwhile is missed. Only
     * munlockall can lift that rule without the kernel's comparison. */
    long result = flags & MCL_FUTURE                ? lock_by_kernel(flags & ~MCL_CURRENT)
                  : mt_load(&mt_locks_new_mappings) ? mt_unlock_all()
                                                    : 0;
    return result != 0 || visit_mappings(&locking) ? result : lock_by_kernel(flags);
}

long mt_lock_all(int flags) {
    if (!(flags & MCL_CURRENT) || flags & ~(MCL_CURRENT | MCL_FUTURE | ALL_ON_FAULT))
        return lock_by_kernel(flags);
    /* A sandbox may punish the calls that the program itself would not make, so there they are the last resort. */
    long result = mt_load(&mt_may_be_sandboxed) ? lock_by_kernel(flags) : -ENOMEM;
    return result == -ENOMEM ? lock_one_by_one(flags) : result;
}

long mt_unlock_all(void) {
    long result = mt_syscall(SYS_munlockall);
    if (result == 0)
        mt_store(&mt_locks_new_mappings, false);
    return result;
}
