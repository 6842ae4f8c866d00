/* The resource limits that a collector needs. The library uses this when it starts one, and so does collect. */
#pragma once

#include <sys/resource.h>

/* A collector raises each of these soft limits to the hard limit. Below `min` the Go runtime would die or soon run out;
 * for example, it reserves about 1.2 GiB of address space as it starts. */
static const struct mt_rlimit {
    int resource;
    rlim_t min;
    const char *name;
} mt_rlimits[] = {
    {RLIMIT_AS, 1536UL << 20, "ulimit -v below 1572864"},
    {RLIMIT_DATA, 256UL << 20, "ulimit -d below 262144"},
    {RLIMIT_NOFILE, 64, "ulimit -n below 64"},
    {RLIMIT_FSIZE, 0, ""},
    {RLIMIT_NPROC, 0, ""},
    {RLIMIT_CPU, 0, ""},
};

enum {
    MT_RLIMITS = sizeof mt_rlimits / sizeof *mt_rlimits,
    /* The collector has a thread for each tracked process. Little but the Go scheduler runs on a thread's own stack, so
     * it can be small. */
    MT_COLLECTOR_STACK_BYTES = 256 << 10,
};

#define MT_RLIMIT_ADVICE "; set the limit inside the run, as in `collect run -- sh -c 'ulimit ...; PROGRAM'`"
