package libc

import (
	"slices"
	"strings"
)

// StreamList is the variable that links all open streams. It holds each FILE that the program has not closed.
const StreamList = "_IO_list_all"

var freesOrCaches = strings.Fields(`newlocale duplocale iconv_open getaddrinfo catopen glob wordexp regcomp regexec
	re_compile getattr_np setaffinity_np asprintf scanf`)

// CallerFreesOrCaches reports whether a function of the C library both returns memory that its caller must free, and
// may fill caches that the library keeps. Only a block's holder then tells which of the two it is.
func CallerFreesOrCaches(function string) bool {
	return slices.ContainsFunc(freesOrCaches, func(part string) bool { return strings.Contains(function, part) })
}
