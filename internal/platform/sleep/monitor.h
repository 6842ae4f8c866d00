#pragma once

#include <stdbool.h>

/* These two go around each creation of a thread. The first returns what the second needs. */
__attribute__((visibility("hidden"))) long sleep_before_thread(bool runs_scheduler);
__attribute__((visibility("hidden"))) void sleep_after_thread(long own_slack);
