// Clears blocks in the way that the argument names, and checks every byte in and around them. It prints how many
// system calls and page faults the clearing took.
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "sys.h"

static long calls, faults;
// A test cannot count on swap space, so it can have every page reported as swapped out.
static bool all_is_swapped;

static long count_call(long number, long address, long bytes, long third) {
    calls++;
    if (number != SYS_mincore || !all_is_swapped)
        return mt_syscall(number, address, bytes, third);
    memset((void *)third, 0, (size_t)bytes / mt_page_size());
    return 0;
}

#include "sys_sandbox.c"
#undef mt_syscall
#define mt_syscall(number, address, bytes, third) count_call(number, (long)(address), (long)(bytes), (long)(third))
#include "hook_clear.c"

struct mt_allocator mt_next;
struct mt_tracking_state mt_state;
bool mt_caches_mappings;

enum { PAGE = 4096, BYTES = 16 << 20, STALE = 0x5a, MARGIN = 24 };

static long faults_so_far(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_minflt;
}

static void clear_and_check(char *block, size_t offset, size_t size) {
    memset(block + offset - MARGIN, STALE, MARGIN);
    memset(block + size, STALE, MARGIN);
    faults -= faults_so_far();
    char *result = mt_clear_block(block, offset, size, false);
    faults += faults_so_far();
    for (char *byte = block + offset - MARGIN; byte < block + size + MARGIN; byte++)
        if (result != block || *byte != (byte >= block + offset && byte < block + size ? 0 : STALE)) {
            printf("byte %td of a block of %zu is wrong\n", byte - block, size);
            exit(1);
        }
}

static void die_on_mincore(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mincore, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){mt_count(rules), rules});
}

int main(int argc, char **argv) {
    const char *way = argv[argc - 1];
    int sharing = strstr(way, "shared") ? MAP_SHARED : MAP_PRIVATE;
    char *memory = mmap(NULL, BYTES + 2 * PAGE, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
    madvise(memory, BYTES + 2 * PAGE, MADV_NOHUGEPAGE);
    char *block = memory + PAGE / 2;
    all_is_swapped = strstr(way, "swapped");
    mt_may_be_sandboxed = strstr(way, "sandboxed");
    if (strstr(way, "filtered"))
        die_on_mincore();
    if (strstr(way, "small")) {
        for (size_t size = 0; size < 3 * PAGE; size++) {
            memset(block, STALE, size);
            clear_and_check(block, 0, size);
        }
    } else {
        if (strstr(way, "full"))
            memset(block, STALE, BYTES);
        // The gaps grow from under a page to hundreds of them.
        for (size_t at = 5 * PAGE; strstr(way, "sparse") && at < BYTES; at += at / 7 + 1)
            block[at] = block[BYTES - at] = block[BYTES - 1] = STALE;
        clear_and_check(block, strstr(way, "grown") ? 3 * PAGE + 1 : 0, BYTES);
    }
    printf("%ld %ld %d\n", calls, faults, prctl(PR_GET_SECCOMP));
    return 0;
}
