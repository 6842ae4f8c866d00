/* Makes this process one that a collector tracks. */
#pragma once

#include <stdbool.h>

/* Fills in mt_state.slot for this process, before the collector hears of it. */
void mt_describe_process(void);
/* Opens the first thread writer and turns the hooks on. */
void mt_begin_tracking(void);
/* Connects to a collector and begins tracking, or else turns tracking off. may_become_root is true for a program that
 * has just started, and false for a fork that could not announce itself through its parent. */
void mt_join_collector(bool may_become_root);
