#include "sys_watchpoint.h"

#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

/* The limit of hits leaves room for the kernel's other records, so the ring never wraps. */
enum { RING_BYTES = 32 << 10, MAX_HITS = RING_BYTES / sizeof(struct mt_hit) };

/* The page of the mapping that comes before the ring. */
struct mt_watchpoint {
    struct perf_event_mmap_page control;
};

static bool is_traced(void) {
    char status[512] = "";
    long file = mt_syscall(SYS_openat, AT_FDCWD, "/proc/self/status", O_RDONLY | O_CLOEXEC);
    if (file >= 0) {
        mt_syscall(SYS_read, file, status, sizeof status - 1);
        mt_syscall(SYS_close, file);
    }
    return !strstr(status, "\nTracerPid:\t0\n");
}

/* The rings count as memory that the user has locked. So do those of io_uring, which a small limit would then refuse.
 */
bool mt_watchpoints_are_harmless(void) {
    enum { MIN_LOCKED_BYTES = 8 << 20 };
    struct rlimit limit = {0, 0};
    mt_syscall(SYS_prlimit64, 0, RLIMIT_MEMLOCK, 0, &limit);
    return limit.rlim_cur >= MIN_LOCKED_BYTES && !is_traced();
}

struct mt_watchpoint *mt_open_watchpoint(uintptr_t address, size_t bytes) {
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_BREAKPOINT,
        .size = sizeof attributes,
        .bp_type = HW_BREAKPOINT_RW,
        .bp_addr = address,
        .bp_len = bytes,
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = MT_SAMPLED_REGISTERS,
        .sample_stack_user = MT_HIT_STACK_BYTES,
        .disabled = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
    long event = mt_syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    /* This copy of the address could hide a leak. */
    explicit_bzero(&attributes, sizeof attributes);
    if (event < 0)
        return NULL;
    /* The scan passes over a mapping that cannot be written, so the copies of the stack are no roots. */
    long mapping = mt_syscall(SYS_mmap, 0, mt_page_size() + RING_BYTES, PROT_READ, MAP_SHARED, event, 0);
    if (!mt_failed(mapping))
        mt_syscall(SYS_ioctl, event, PERF_EVENT_IOC_REFRESH, MAX_HITS);
    mt_syscall(SYS_close, event);
    return mt_failed(mapping) ? NULL : (struct mt_watchpoint *)mapping;
}

const struct mt_hit *mt_next_hit(const struct mt_watchpoint *watchpoint, const struct mt_hit *previous) {
    const char *ring = (const char *)watchpoint + mt_page_size();
    uint64_t head = mt_load(&watchpoint->control.data_head);
    for (const char *at = previous ? (const char *)(previous + 1) : ring; head <= RING_BYTES && at < ring + head;) {
        const struct perf_event_header *header = (const void *)at;
        if (header->type == PERF_RECORD_SAMPLE && header->size == sizeof(struct mt_hit))
            return (const void *)at;
        at += header->size ? header->size : RING_BYTES;
    }
    return NULL;
}

void mt_close_watchpoint(struct mt_watchpoint *watchpoint) {
    mt_unmap(watchpoint, mt_page_size() + RING_BYTES);
}
