/* Turns a fault on a guard page into a report, after which the program goes on. Also reports what it can when a crash
 * is about to end the process. */
#pragma once

/* Call this at start-up, if the process has guards or an allocation is to fail. */
void mt_catch_faults(void);
