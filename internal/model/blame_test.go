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

func assertBlames(t *testing.T, want string, stack []Frame) {
	t.Helper()
	assert.Equal(t, want, stack[Blame{}.Frame(stack)].Function, "%v", stack)
	var tree Tree
	call := tree.Add(stack, false)
	blamed := new(CallBlamer).Call(&Profile{Frames: tree.Frames, Calls: tree.Calls}, call)
	assert.Equal(t, want, tree.Frames[tree.Calls[blamed].Frame].Function, "in a profile: %v", stack)
}

func TestBlameGoesByNamesWhereTheCodeWasNotRead(t *testing.T) {
	for words, want := range map[string]string{
		"app!xmalloc@u.c app!load@a.c":                      "load",
		"app!stripped app!load@a.c":                         "load",
		"app!core::load@a.cc app!main@a.cc":                 "core::load",
		"libc.so.6!strdup libdb.so!open app!main":           "main",
		"libc.so.6!strdup libc.so.6!fopen libdb.so!open":    "open",
		"libc.so.6!strdup tool!xstrdup":                     "strdup",
		"app!Pool::allocate(int) app!my_memalign app!build": "build",
		"app!kzalloc_node app!xcalloc.part.0 app!build":     "build",
		"": "malloc",
	} {
		assertBlames(t, want, stackOf(words))
	}
	assert.Equal(t, -1, Blame{}.Frame(nil))
}

func TestBlameStartsAtTheFunctionThatKeepsOrDropsTheBlock(t *testing.T) {
	for _, c := range []struct {
		words   string
		actsFor int
		want    string
	}{
		{"app!get@u.c app!item_new@a.c app!load@a.c app!main@a.c", 3, "load"},
		{"app!test_malloc@a.c app!main@a.c", 1, "test_malloc"},
		{"app!callback@a.c libdb.so!open app!main@a.c", 2, "main"},
		{"app!get@u.c app!callback@a.c libdb.so!worker", 3, "callback"},
		{"app!get@u.c app!load@a.c", 99, "load"},
		{"app!get@u.c app!load@a.c", -5, "get"},
	} {
		stack := stackOf(c.words)
		stack[0].ActsFor = c.actsFor
		assertBlames(t, c.want, stack)
		assert.Equal(t, 1, Blame{}.AllocatingFrame(stack))
	}
}

func TestALossIsBlamedOnTheUsersInnermostFrameThatDoesMoreThanFree(t *testing.T) {
	loss := &Loss{How: HolderFreed, Stack: stackOf("app!pool_realloc@u.c app!drop@a.c")}
	assert.Equal(t, 1, loss.Blamed(nil))
	loss.Stack[0].ActsFor = 2
	assert.Equal(t, 2, loss.Blamed(nil))
	assert.Equal(t, -1, (&Loss{How: Unexplained}).Blamed(nil))
	assert.Equal(t, -1, (*Loss)(nil).Blamed(nil))
}

func TestBlamePrefersAFileInTheRepository(t *testing.T) {
	stack := stackOf("app!vendored@/opt/v.c app!load@a.c")
	assert.Equal(t, 2, Blame{InRepository: func(file string) bool { return file == "a.c" }}.Frame(stack))
	assert.Equal(t, 1, Blame{InRepository: func(string) bool { return false }}.Frame(stack))
}
