package csource

import (
	"cmp"
	"slices"
)

// A target is the left side of an assignment.
type target struct {
	// root is the index of the variable that it starts from.
	root int
	// member is the last member that it names, or "".
	member string
	// arrow is set if it has a ->, and indirect if it goes through a pointer or an array in any way.
	arrow, indirect bool
}

// parseTarget reads the variable, member or element that tokens end in.
func parseTarget(tokens []string) target {
	to := target{root: len(tokens) - 1}
	if wordList(" . -> ").has(at(tokens, to.root-1)) {
		to.member = tokens[to.root]
	}
	for ; to.root > 0; to.root-- {
		if tokens[to.root] == "]" {
			to.indirect = true
			for to.root > 1 && tokens[to.root] != "[" {
				to.root--
			}
		} else if before := tokens[to.root-1]; (before == "." || before == "->") && to.root > 1 {
			to.arrow = to.arrow || before == "->"
			to.root--
		} else {
			break
		}
	}
	to.indirect = to.indirect || to.arrow || at(tokens, to.root-1) == "*"
	return to
}

// assign handles an assignment of the block. tokens is the left side.
func (t *tracker) assign(tokens []string) {
	if name := declaredName(tokens); name >= 0 {
		t.hold(tokens[len(tokens)-1])
		return
	}
	to := parseTarget(tokens)
	name := at(tokens, to.root)
	if v := t.private[name]; t.arrival.Loosely && to.arrow && v != nil && v.isFresh {
		return
	}
	if !t.arrival.Held && t.arrival.Route&Inside == 0 && t.isForgottenMember(name, to, len(tokens)-to.root) {
		t.forgotten = true
		return
	}
	if to.member != "" || t.isMember && t.function.typeOf(name) == "" && !t.file.hasGlobal(name) {
		t.route |= Inside
	}
	t.hold(name)
	if to.indirect && !to.arrow {
		t.tables[name] = true
	}
	// A pointer that the function did not allocate may point into the caller's memory.
	if v := t.private[name]; v != nil && to.indirect && !v.isFresh && (to.arrow || !v.isArray) {
		t.route |= ByStore | v.borrowed
	}
}

// isForgottenMember reports whether a target of that many tokens is a member that its object's destructor leaves.
func (t *tracker) isForgottenMember(name string, to target, length int) bool {
	const objectAndMember = 3
	class := t.function.typeOf(name)
	// In a class, only a raw pointer can be assigned what new or malloc returns.
	isRaw := func(member string) bool {
		return !t.isMember || t.file.isRawPointer(member) || slices.ContainsFunc(t.function.body[t.from].tokens, Allocates)
	}
	switch {
	case !isRaw(cmp.Or(to.member, name)):
		return false
	case length == objectAndMember && to.member != "" && class != "":
		return t.file.forgets(class, to.member)
	case length == objectAndMember && to.member != "" && name == "this":
		return t.file.forgets(t.function.class(), to.member)
	}
	return length == 1 && !to.indirect && t.isMember && class == "" && !t.file.hasGlobal(name) &&
		t.file.forgets(t.function.class(), name)
}
