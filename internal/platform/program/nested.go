package program

import (
	"debug/buildinfo"
	"slices"
)

// StartsRun reports whether path is a command of memtrack's that, given this first argument, checks a program with a
// collector of its own. It goes by the file's contents, because memtrack-valgrind is often installed as valgrind.
func StartsRun(path, argument string) bool {
	if !readHeader(path).elf {
		return false
	}
	build, err := buildinfo.ReadFile(path)
	if err != nil {
		return false
	}
	isQuestion := slices.Contains([]string{"", "-h", "--help", "--version"}, argument)
	return build.Path == "memtrack/cmd/collect" && argument == "run" ||
		build.Path == "memtrack/cmd/memtrack-valgrind" && !isQuestion
}
