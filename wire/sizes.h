/* The protocol's version, and the sizes and limits that its parts share. */
#pragma once

#include <stdint.h>

#define MT_MAGIC 0x6b636172746d656dULL /* "memtrack" */

enum {
    MT_PROTOCOL = 7,

    /* The unit in which the region is laid out. It is not the kernel's page size, though it must be a multiple of
     * it. */
    MT_PAGE = 4096,
    MT_MAX_SLOTS = 65536,
    MT_REGION_HEADER_BYTES = 3 * MT_PAGE,
    MT_RING_WORDS = 65536,
    MT_RING_BYTES = 8 * MT_RING_WORDS,
    /* A process copies memory that the collector cannot read into its window. Only its first slot maps one. */
    MT_WINDOW_BYTES = 31 * MT_PAGE,
    MT_SLOT_BYTES = MT_PAGE + MT_RING_BYTES + MT_WINDOW_BYTES,
    /* A writer checks the reader's position only once in this many words. The words between two checks are a lease. */
    MT_LEASE_WORDS = 4096,

    /* The signal that parks a thread for a scan. */
    MT_STOP_SIGNAL = 33,

    MT_MAX_FRAMES = 512,
    MT_CACHED_STACKS = 4095,
    MT_MAX_TEXT_BYTES = 8192,
    MT_MAX_BUILD_ID_BYTES = 64,
    MT_RUN_VALUE_BYTES = 184,
    MT_SKIP_BYTES = 2048,
    /* Longer names of loops, actors and pools are truncated. */
    MT_MAX_NAME_BYTES = 255,
    /* So are longer names of test cases. */
    MT_MAX_CASE_BYTES = 511,
};
