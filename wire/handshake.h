/* The messages of the handshake on the socket. */
#pragma once

#include "sizes.h"

/* How the library found this collector. */
enum mt_route {
    MT_ROUTE_RUN = 1, /* MEMTRACK_RUN. The process is part of a tree, and its claim proves that. */
    MT_ROUTE_SOCKET,  /* MEMTRACK_SOCKET. */
    MT_ROUTE_DEFAULT, /* The user's default socket; the process becomes a root. */
    MT_ROUTE_SPAWNED, /* A collector that the process has just started; it becomes a root. */
};

/* The first three fields of a hello and a welcome keep their places in every version. */
struct mt_hello {
    uint64_t magic;
    uint32_t protocol;
    uint32_t layout;
    uint64_t claim[2];
    uint16_t route;
    /* Set by a process that has no free descriptors, to ask for System V segments instead. */
    uint16_t wants_segments;
    int32_t pid;
};

enum mt_refusal {
    MT_ACCEPTED,
    MT_REFUSED_VERSION,
    MT_REFUSED_USER,
    MT_REFUSED_ENDED,
    MT_REFUSED_RESOURCES,
};

/* Whether a root that goes unchecked exits with MT_STATUS_ERROR in place of 0. A collector that cannot tell leaves the
 * decision to the library. */
enum mt_gate { MT_GATE_UNKNOWN, MT_GATE_KEEPS_STATUS, MT_GATE_FAILS };
enum { MT_STATUS_ERROR = 125 };

/* The checks that a run makes only on request. */
enum mt_optional_check { MT_CHECK_GUARDS = 1 << 0, MT_CHECK_REQUESTS = 1 << 1, MT_CHECK_HANDLES = 1 << 2 };

/* Which allocations the library offers to the collector, which may then have them fail. */
enum mt_injection_mode {
    MT_INJECT_NOTHING,
    MT_INJECT_SURVEY,    /* The first of each stack. They are only listed, and none fails. */
    MT_INJECT_BY_NUMBER, /* The one with a number. */
    MT_INJECT_BY_STACK,  /* The first of each stack whose signature has some upper half. */
};

struct mt_injection {
    uint32_t mode;
    /* As break_thread and break_ordinal. */
    uint32_t thread;
    uint64_t ordinal;
    /* Only its upper half counts. */
    uint64_t signature;
    /* Set if the allocation is not to fail. MT_REQUEST_FAILURE is then a request for a scan. */
    uint64_t scans;
};

struct mt_welcome {
    uint64_t magic;
    uint32_t protocol;
    uint32_t layout;
    uint32_t refusal;
    uint32_t slots;
    /* The second half of MEMTRACK_RUN's token. Another program that has taken the socket's name cannot know it. */
    uint64_t proof[2];
    uint64_t sample_interval;
    uint64_t seed;
    uint32_t exit_timeout_ms;
    /* Set for a root whose exit status the collector decides. It must wait at its exit even if it never allocated. */
    uint16_t must_wait;
    /* An mt_gate. A refusal has one too. */
    uint16_t gate;
    /* System V identifiers that replace the two descriptors when a memfd cannot be used, or -1. */
    int32_t region_segment;
    int32_t heartbeat_segment;
    /* Set if sequence numbers must also be times, so that sampled accesses can be placed among the records. */
    uint16_t timed_sequence;
    /* Set if the collector examines every process as it exits, even one that has recorded nothing. */
    uint16_t takes_inventory;
    /* The allocation at which to raise SIGTRAP, or 0, and the number of its thread, or 0 for every thread. */
    uint32_t break_thread;
    uint64_t break_ordinal;
    /* Set if each thread counts its allocations, as it must for break_ordinal and in a rerun. */
    uint32_t counts_allocations;
    /* Set in a rerun of --explain. See mt_rerun. */
    uint32_t is_rerun;
    /* A set of mt_optional_check. */
    uint64_t checks;
    struct mt_injection injection;
    /* The value of MEMTRACK_RUN for a root to pass on, or empty. */
    uint8_t run_value[MT_RUN_VALUE_BYTES];
    /* The globs of --skip. Each ends with a zero byte, and an empty one ends the list. */
    uint8_t skip[MT_SKIP_BYTES];
};

/* The handshake's last message is one byte of these flags. They say which descriptors come with it, in this order. A
 * process that got no usable welcome, and so runs untracked, sends MT_SENDS_NOTHING_MORE. */
enum { MT_SENDS_MEM = 1, MT_SENDS_MAPS = 2, MT_SENDS_PAGEMAP = 4, MT_SENDS_NOTHING_MORE = 128 };
