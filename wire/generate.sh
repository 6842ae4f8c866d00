#!/bin/sh
# Prints types_gen.go. cgo exports a field by raising its first letter; sed makes the rest of the name Go's too.
set -eu
cd "$(dirname "$0")"
objects=$(mktemp -d)
trap 'rm -rf "$objects"' EXIT
go tool cgo -objdir "$objects" -godefs types_source.go >"$objects/types"
sed -E -e '/^\/\/ .*-godefs types_source/d' -e '/^\/\/go:build/d' -e '/This is the input/d' \
	-e '/^\t\t[A-Z]/s/_([a-z])/\U\1/g' -e 's/^\t\t(.*)Pid\b/\t\t\1PID/' -e 's/^\t\tTid\b/\t\tTID/' "$objects/types" | gofmt
