package libc

import (
	"slices"
	"strings"
)

var openers = strings.Fields(`open openat creat fopen fopen_internal freopen fdopen popen tmpfile setmntent opendir
	fdopendir fts_open mkstemp mkstemps mkostemp mkostemps shm_open mq_open getpt posix_openpt openpty forkpty
	socket socketpair accept accept4 pipe pipe2 dup dup2 dup3 fcntl mmap mremap pthread_create thrd_create`)

// CallerReleases reports whether a function of the C library, under any alias, gives its caller a descriptor, a mapping
// or a thread to release. Any other function that gets one keeps it for the library.
func CallerReleases(function string) bool {
	return slices.Contains(openers, strings.TrimSuffix(PublicName(function), "64"))
}
