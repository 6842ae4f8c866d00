package csource

import (
	"slices"

	"memtrack/internal/base/ctoken"
	"memtrack/internal/platform/libc"
)

// This file is about the ways out of a function that do not look like a return or an assignment of the block.

// keepWords are in the names of functions that keep an argument.
const keepWords wordList = " add adopt append attach cache defer enqueue enroll give insert install keep link own " +
	"post publish push put queue register remember retain save schedule send set spawn stash store submit " +
	"subscribe take track "

// borrowWords are in the names of functions that only look at an argument, or fill it.
const borrowWords wordList = " assert check compare count debug dump equal error expect format get has hash is len " +
	"length log print read show size validate verify warn write "

// onlyBorrows reports whether a function's name says that it keeps no argument.
func onlyBorrows(name string) bool {
	return libc.OnlyBorrows(name) || constants.has(name) || releases(name) || Allocates(name) ||
		slices.ContainsFunc(Words(name), borrowWords.has)
}

// onlyReads reports whether the holder at token i stands for something in the block, and not for a pointer to it.
func (t *tracker) onlyReads(tokens []string, i int) bool {
	before, after, member := at(tokens, i-1), at(tokens, i+1), at(tokens, i+2)
	isTarget := slices.Contains(tokens[i:], "=")
	switch {
	case t.tables[tokens[i]] && (after == "[" || before == "*") && !isTarget:
		return false // The element may be the pointer to the block.
	case wordList(" * ! . -> == != sizeof ").has(before):
		return true
	case before == "&", before == "(" && at(tokens, i-2) == "&":
		return false
	case after != "->" || isTarget:
		return wordList(" [ -> = == != && || ").has(after)
	case t.route&Inside != 0:
		return false // The member that is read may be the one that points to the block.
	case wordList(" [ -> . ( ").has(at(tokens, i+3)):
		return true
	}
	// A member that is an array points into the block, as the text after a header does.
	if declaration, name := t.file.member(member); declaration != nil {
		return at(declaration, name+1) != "["
	}
	name := declaredName(tokens)
	return !slices.Contains(tokens[:i], "return") && (name < 0 || at(tokens, name-1) != "*")
}

// member returns the first clause that declares a name outside all functions, and the name's index, or nil.
func (f *File) member(name string) (declaration []string, index int) {
	// Each open brace has an element, which is set if it opened a function.
	var nested []bool
	for _, c := range f.clauses {
		switch c.end() {
		case "{":
			nested = append(nested, slices.Contains(c.tokens, "("))
		case "}":
			nested = nested[:max(0, len(nested)-1)]
		default:
			i := slices.Index(c.tokens, name)
			if i > 0 && !slices.Contains(c.tokens[:i], "(") && !slices.Contains(nested, true) {
				return c.tokens, i
			}
		}
	}
	return nil, 0
}

// isRawPointer reports whether the file declares a member as a pointer. One of a class's type frees what it holds
// without a word in the destructor.
func (f *File) isRawPointer(member string) bool {
	declaration, name := f.member(member)
	return at(declaration, name-1) == "*"
}

// joinOwner handles a constructor or a method of the block, whose bracket is token open. Given an object of the
// caller's, it may make that object its owner.
func (t *tracker) joinOwner(tokens []string, open int) {
	if at(tokens, open) != "(" {
		return
	}
	for _, argument := range splitList(tokens[open+1:]) {
		name := at(argument, len(argument)-1)
		isOwner := name == "this" || t.private[name] == nil && t.function.typeOf(name) != ""
		if isOwner && len(argument) <= 2 {
			t.route |= ByStore
		}
	}
}

// mayKeep reports whether a function that the file does not define may keep the argument at token i in a place of its
// own. That is so for a thread, a callback, and a function whose name says so and that is given no container.
// Where the name says nothing, it only notes the doubt.
func (t *tracker) mayKeep(tokens []string, open, i int) bool {
	name, arguments := at(tokens, open-1), splitList(tokens[open+1:])
	isCallback := t.function.typeOf(name) != "" || t.function.hasParameter(name)
	switch {
	case !ctoken.IsName(name) || wordList(" . -> ").has(at(tokens, open-2)):
		return false
	case isCallback, wordList(" pthread_create thrd_create ").has(name):
		return true
	}
	hasContainer := len(arguments) > 1 && (positionOf(tokens, open, i) == 0 ||
		slices.ContainsFunc(arguments[0], func(token string) bool {
			return t.function.typeOf(token) != "" && (t.private[token] == nil || t.function.mayContain(token))
		}))
	t.handedOver = t.handedOver || !hasContainer && !onlyBorrows(name)
	return !hasContainer && slices.ContainsFunc(Words(name), keepWords.has)
}

// everFrees reports whether the function frees the block on some path, which shows that it owns it.
func (t *tracker) everFrees() bool {
	return slices.ContainsFunc(t.function.body[t.from:], func(c clause) bool {
		releaser, _ := t.releaser(c.tokens)
		return releaser != ""
	})
}

func (fn function) hasParameter(name string) bool {
	return slices.ContainsFunc(fn.parameters(), func(parameter []string) bool { return slices.Contains(parameter, name) })
}

func (t *tracker) isConstParameter(name string) bool {
	return t.private[name] != nil && !t.holders[name] && t.function.hasParameter(name)
}

// mayContain reports whether a variable is something other than a number or a text.
func (fn function) mayContain(name string) bool {
	return !fn.isNumber(name) && fn.typeOf(name) != "char"
}

// freesElsewhere reports whether any code in the file frees a member, other than to give it another value. Such code
// may be the real destructor, whatever its name.
func (f *File) freesElsewhere(member string) bool {
	for n, c := range f.clauses {
		if c.end() != ";" || !slices.Contains(c.tokens, member) {
			continue
		}
		frees := false
		for i, token := range c.tokens {
			isRelease := token == "delete" || isCall(c.tokens, i) && releases(token)
			frees = frees || isRelease && slices.Contains(c.tokens[i:], member)
		}
		next := f.clauses[min(n+1, len(f.clauses)-1)].tokens
		target := slices.Index(next, member)
		isReplaced := target >= 0 && at(next, target+1) == "=" && !wordList(" 0 NULL nullptr ").has(at(next, target+2))
		if frees && !isReplaced {
			return true
		}
	}
	return false
}
