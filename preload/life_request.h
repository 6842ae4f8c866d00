/* A thread asks the collector for a scan, and carries out its commands until that is done. */
#pragma once

#include "sys.h"

#pragma GCC visibility push(hidden)

/* Returns the collector's answer, or `fallback` if there is none. After MT_REQUEST_EXIT, for which fallback is the
 * exit status, signals stay blocked and other threads stay parked: a released one would see EINTR. */
int mt_request_scan(enum mt_request request, int fallback);
/* For the requests of memtrack.h. Returns whether the collector has answered. */
bool mt_request_stats(enum mt_request request, struct mt_stats *stats);
/* Keeps scans away from an exec, after which a stop signal that is still pending would kill the new program. Returns
 * whether mt_allow_scans is to be called if the exec fails. */
bool mt_hold_off_scans(void);
void mt_allow_scans(void);
/* In a new child, which does not have the thread that may have been asking. */
void mt_forget_request(void);

#pragma GCC visibility pop
