package explain

import "testing"

func TestAnAssignmentIsGivenAsTheSourceHasIt(t *testing.T) {
	eachBuild(t, []string{"gcc", "clang"}, "assigned.c", func(t *testing.T, program string) {
		for _, e := range expectationsOf(t, "explain/assigned.c") {
			e.check(t, program)
		}
	})
}
