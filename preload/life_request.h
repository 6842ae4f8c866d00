/* The request channel. A thread asks the collector for a scan or for figures, and then runs the collector's commands
 * until it has the answer. Only one thread does so at a time. */
#pragma once

#include "arch.h"

/* Requests a scan, and returns the collector's answer, or `fallback` if there is none. For MT_REQUEST_EXIT, fallback is
 * the exit status. After that request, signals stay blocked and the other threads stay parked, because a released
 * thread would see EINTR. */
int mt_request_scan(enum mt_request request, int fallback);
/* Makes the request of an exit, from the handler of the signal that is about to end the process. */
void mt_request_death_scan(int number, const ucontext_t *interrupted);
/* Makes one of LeakSanitizer's checks. Returns whether there are leaks that fail the run. */
bool mt_request_check(enum mt_request request);
/* Makes a request of memtrack.h. Returns whether the collector has answered. */
bool mt_request_stats(enum mt_request request, struct mt_stats *stats);
/* Passes on a client request of Valgrind's. Returns the answer, or -1 for none. A leak check sets *counts. */
int mt_request_client(const struct mt_client_query *query, struct mt_leak_counts *counts);
/* Makes a request that needs no scan. Returns whether the collector's answer is other than 0. */
bool mt_ask(enum mt_request request, uint64_t argument, uint64_t length);

/* Prevents scans during an exec, because a stop signal that was still pending would kill the new program. Returns
 * whether to call mt_allow_scans if the exec fails. */
bool mt_hold_off_scans(void);
void mt_allow_scans(void);
/* Has the process scanned before an exec. The caller holds off other scans, and still does so afterwards. */
void mt_request_exec_scan(void);
/* Call this in a new child, which lacks the thread that may have been making a request. */
void mt_forget_request(void);
