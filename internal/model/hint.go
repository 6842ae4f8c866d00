package model

import "strings"

const poolHintStart = "leaks may be hidden, because "

// PoolHint returns the warning for a pool that hides its objects, and that a setting switches off. It names no process,
// so a run has it once. It is advice, and by itself no reason to print a report that nobody asked for.
func PoolHint(cause, remedy string) string { return poolHintStart + cause + "; " + remedy }

// IsPoolHint reports whether a warning came from [PoolHint].
func IsPoolHint(warning string) bool { return strings.HasPrefix(warning, poolHintStart) }
