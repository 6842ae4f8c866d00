package page

import (
	"maps"
	"strings"
)

// pathEnd returns the last parts of a path, or all of it if it has no more.
func pathEnd(file string, parts int) string {
	start := len(file)
	for ; parts > 0 && start >= 0; parts-- {
		start = strings.LastIndexByte(file[:start], '/')
	}
	return file[start+1:]
}

// A fileSet is a set of source files.
type fileSet map[string]bool

// byEnd groups the files by the last parts of their paths.
func (s fileSet) byEnd(parts int) map[string][]string {
	groups := make(map[string][]string)
	for file := range s {
		end := pathEnd(file, parts)
		groups[end] = append(groups[end], file)
	}
	return groups
}

// shared counts the files that are also in other.
func (s fileSet) shared(other fileSet) (count int) {
	for file := range s {
		if other[file] {
			count++
		}
	}
	return count
}

// homes has the source files in which each name is that of a function.
type homes map[string]fileSet

func (h homes) add(name, file string) {
	if h[name] == nil {
		h[name] = make(fileSet)
	}
	h[name][file] = true
}

// briefNames gives each file the shortest end of its path that no other has, such as "net/util.c" beside "db/util.c".
func briefNames(files fileSet) map[string]string {
	names, left := make(map[string]string), maps.Clone(files)
	for parts := 1; len(left) > 0; parts++ {
		for end, alike := range left.byEnd(parts) {
			if len(alike) == 1 {
				names[alike[0]] = end
				delete(left, alike[0])
			}
		}
	}
	return names
}

// pairFiles maps the files of an old build to the same files of a new one, which may lie in another checkout. The
// files whose paths end most alike are paired first.
func pairFiles(before, after fileSet) map[string]string {
	before, after = maps.Clone(before), maps.Clone(after)
	longest := 0
	for file := range before {
		longest = max(longest, strings.Count(file, "/")+1)
	}
	pairs := make(map[string]string)
	for parts := longest; parts > 0; parts-- {
		now := after.byEnd(parts)
		for end, alike := range before.byEnd(parts) {
			if len(alike) == 1 && len(now[end]) == 1 {
				pairs[alike[0]] = now[end][0]
				delete(before, alike[0])
				delete(after, now[end][0])
			}
		}
	}
	return pairs
}
