#include "life_root.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include "libc_environment.h"
#include "life_gate.h"
#include "sys_log.h"
#include "wire_state.h"

/* The value of MEMTRACK_RUN starts with the root's pid in hexadecimal, by which the root knows itself after an exec.
 * The digits are zeros if the root cannot be gated. */
enum { PID_DIGITS = 8 };

#define ZEROS "0000000000000000"
/* This value has no socket. It tells the descendants of an unchecked root that they are not roots themselves. */
static char lost_run[] = "MEMTRACK_RUN=" ZEROS ZEROS ZEROS ZEROS ":";
static char *const lost_run_value = lost_run + sizeof "MEMTRACK_RUN";

static int root_pid;
static enum mt_gate gate;
/* Set if the run began in an earlier program of this process. */
static bool has_execed;

static bool is_run_value(const char *value) {
    size_t digits = strlen(lost_run_value) - 1;
    return value && strspn(value, "0123456789abcdef") == digits && value[digits] == ':';
}

void mt_note_root(void) {
    if (mt_getenv("MEMTRACK_SOCKET"))
        return;
    const char *run = mt_getenv("MEMTRACK_RUN");
    int pid = mt_getpid();
    for (int i = 0; i < PID_DIGITS; i++)
        lost_run_value[PID_DIGITS - 1 - i] = "0123456789abcdef"[pid >> 4 * i & 15];
    has_execed = is_run_value(run);
    if (!has_execed || strncmp(run, lost_run_value, PID_DIGITS) == 0)
        root_pid = pid;
}

void mt_note_gate(enum mt_gate decision) {
    gate = decision;
}

bool mt_may_be_gated(void) {
    return root_pid && gate != MT_GATE_KEEPS_STATUS;
}

/* The path that was executed is a script's if an interpreter runs, so the link in /proc comes first. Under
 * `ld.so PROGRAM`, AT_BASE is 0 and that link leads to the loader. */
static const char *executable(void) {
    static const char link[] = "/proc/self/exe";
    struct stat unused;
    bool has_link = mt_auxiliary_value(AT_BASE) && mt_stat(link, &unused) == 0;
    return has_link ? link : (const char *)mt_auxiliary_value(AT_EXECFN);
}

void mt_settle_gate(void) {
    if (root_pid && gate == MT_GATE_UNKNOWN) {
        int saved = errno;
        char path[PATH_MAX];
        bool fails = mt_could_fail_on_leaks() && realpath(executable(), path) && mt_is_own_program(path);
        gate = fails ? MT_GATE_FAILS : MT_GATE_KEEPS_STATUS;
        errno = saved;
    }
    if (mt_may_be_gated() && !mt_state.process && !has_execed)
        mt_add_variable(lost_run);
}

/* A child in a new PID namespace can have the root's pid. */
static bool is_root(void) {
    return !mt_is_new_child() && !mt_state.forked_from && mt_getpid() == root_pid;
}

int mt_unchecked_status(int status) {
    if ((status & 0xff) != 0 || !root_pid || gate != MT_GATE_FAILS || !is_root())
        return status;
    uint32_t closed = mt_state.process ? mt_load(&mt_state.heartbeat->closed) : has_execed ? MT_CLOSED_AT_END : 0;
    if (closed == MT_CLOSED_BY_USER)
        return status;
    /* Every other cause has been reported when it arose. */
    if (closed == MT_CLOSED_AT_END)
        mt_log("not checked: the run has no collector any more");
    return MT_STATUS_ERROR;
}
