package model

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// stackOf makes a stack from words of the form MODULE!FUNCTION[@FILE], below malloc. The module "app" is the user's.
func stackOf(words string) []Frame {
	var stack []Frame
	for _, word := range strings.Fields("libmemtrack.so!malloc " + words) {
		module, rest, _ := strings.Cut(word, "!")
		function, file, _ := strings.Cut(rest, "@")
		stack = append(stack, Frame{Module: "/x/" + module, Function: function, File: file, Line: 1, Own: module == "app"})
	}
	return stack
}

func TestBlamePicksAFrameForEachPurpose(t *testing.T) {
	for words, want := range map[string]struct{ finding, site, block string }{
		"app!xmalloc@u.c app!load@a.c":                      {"xmalloc", "load", "load"},
		"app!stripped app!load@a.c":                         {"load", "stripped", "stripped"},
		"libc.so.6!strdup libdb.so!open app!main":           {"main", "main", "main"},
		"libc.so.6!strdup libc.so.6!fopen libdb.so!open":    {"strdup", "open", "fopen"},
		"libc.so.6!strdup tool!xstrdup":                     {"strdup", "strdup", "xstrdup"},
		"app!Pool::allocate(int) app!my_memalign app!build": {"Pool::allocate(int)", "build", "build"},
		"app!kzalloc_node app!xcalloc.part.0 app!build":     {"kzalloc_node", "build", "build"},
		"": {"malloc", "malloc", "malloc"},
	} {
		stack := stackOf(words)
		for purpose, name := range map[Purpose]string{ForFinding: want.finding, ForSite: want.site, ForBlock: want.block} {
			assert.Equal(t, name, stack[Blame{For: purpose}.Frame(stack)].Function, "purpose %d of %q", purpose, words)
			assert.Equal(t, -1, Blame{For: purpose}.Frame(nil))
		}
		var tree Tree
		call := tree.Add(stack, false)
		blamed := new(CallBlamer).Call(&Profile{Frames: tree.Frames, Calls: tree.Calls}, call)
		assert.Equal(t, want.site, tree.Frames[tree.Calls[blamed].Frame].Function, words)
	}
}

func TestBlamePrefersAFileInTheRepository(t *testing.T) {
	stack := stackOf("app!vendored@/opt/v.c app!load@a.c")
	assert.Equal(t, 2, Blame{InRepository: func(file string) bool { return file == "a.c" }}.Frame(stack))
	assert.Equal(t, 1, Blame{InRepository: func(string) bool { return false }}.Frame(stack))
}
