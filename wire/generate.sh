#!/bin/sh
# Prints types_gen.go. cgo exports a field by raising its first letter; sed makes the rest of the name Go's too.
set -eu
cd "$(dirname "$0")"
objects=$(mktemp -d)
trap 'rm -rf "$objects"' EXIT
cp ./*.h "$objects"
# Each enumerator, such as MT_RING_WORDS, becomes a constant, such as RingWords.
{
	cat types_source.go
	echo 'const ('
	"${CC:-gcc}" -E -P wire.h | grep -oE '\bMT_[A-Z0-9_]+' | LC_ALL=C sort -u |
		sed -E -e 'h; s/^MT//; s/_(.)([^_]*)/\1\L\2\E/g; s/Pid([A-Z]|$)/PID\1/' -e 'G; s/\n/ = C./'
	echo ')'
} >"$objects/types_source.go"
cd "$objects"
go tool cgo -objdir . -godefs types_source.go >types
sed -E -e '/^\/\/ .*-godefs types_source/d' -e '/^\/\/go:build/d' -e '/This is the input/d' -e '/generate.sh adds/d' \
	-e '/^\t\t[A-Z]/s/_([a-z])/\U\1/g' -e 's/^\t\t(.*)Pid\b/\t\t\1PID/' -e 's/^\t\tTid\b/\t\tTID/' types | gofmt
