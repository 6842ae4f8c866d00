/* Hooks the functions by which a program sets and reads its actions and masks, so that it does not notice the signals
 * that it shares with this library. */
#pragma once

/* Call this at start-up, after the last mt_share_signal. */
void mt_hook_signals(void);
