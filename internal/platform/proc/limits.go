package proc

import "golang.org/x/sys/unix"

// IsUnlimited reports whether this process has no limit on a resource, such as unix.RLIMIT_AS.
func IsUnlimited(resource int) bool {
	var limit unix.Rlimit
	return unix.Getrlimit(resource, &limit) != nil || limit.Cur == unix.RLIM_INFINITY
}
