#include "sys_log.h"

#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <time.h>

#include "sys.h"

static struct stat first_stderr;

void mt_remember_stderr(void) {
    mt_syscall(SYS_fstat, 2, &first_stderr);
}

static bool stderr_is_unchanged(void) {
    struct stat now = {0};
    return mt_syscall(SYS_fstat, 2, &now) == 0 && now.st_dev == first_stderr.st_dev &&
           now.st_ino == first_stderr.st_ino;
}

static void discard_signal(int number) {
    uint64_t set = 1ULL << (number - 1);
    struct timespec at_once = {0, 0};
    mt_syscall(SYS_rt_sigtimedwait, &set, 0, &at_once, sizeof set);
}

void mt_log_all(const char *const *parts) {
    if (!stderr_is_unchanged())
        return;
    struct iovec line[8] = {{"memtrack: ", 10}};
    size_t count = 1;
    for (; *parts && count < mt_count(line) - 1; parts++)
        line[count++] = (struct iovec){(void *)*parts, strlen(*parts)};
    line[count++] = (struct iovec){"\n", 1};

    uint64_t mask = mt_block_signals();
    long result = mt_syscall(SYS_writev, 2, line, count);
    if (result == -EPIPE)
        discard_signal(SIGPIPE);
    if (result == -EFBIG)
        discard_signal(SIGXFSZ);
    mt_set_signal_mask(mask);
}
