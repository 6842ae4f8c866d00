package csource

import (
	"slices"
	"strings"
)

// This file is about the code that frees a block, or should.

var (
	destroyWords   = []string{"free", "delete", "destroy", "destruct", "unref", "decref", "dispose", "dealloc"}
	releaseWords   = []string{"release", "close", "clean", "clear", "fini", "deinit", "teardown", "reset", "done", "drop"}
	releaseEndings = []string{"_put", "_del", "_end"}
)

// destroys reports whether a function's name says that it frees its argument. One such as freelist_push does not.
func destroys(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc(destroyWords, func(word string) bool {
		return strings.HasSuffix(name, word) || strings.HasPrefix(name, word+"_") || name == word+"ate"
	})
}

// releases reports whether a function's name suggests that it may free its argument, or what that holds.
func releases(name string) bool {
	name = strings.ToLower(name)
	has := func(word string) bool { return strings.Contains(name, word) }
	return slices.ContainsFunc(destroyWords, has) || slices.ContainsFunc(releaseWords, has) ||
		slices.ContainsFunc(releaseEndings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}

// releaser returns the function or keyword by which a clause frees one of the holders, and that holder.
func (t *tracker) releaser(tokens []string) (releaser, holder string) {
	if !slices.ContainsFunc(tokens, func(token string) bool { return t.holders[token] }) {
		return "", ""
	}
	for i, token := range tokens {
		if token != "delete" && (!isCall(tokens, i) || !releases(token)) {
			continue
		}
		if wordList(" . -> ").has(at(tokens, i-1)) && t.holders[at(tokens, i-2)] {
			return token, tokens[i-2]
		}
		for _, name := range tokens[i:] {
			if t.holders[name] {
				return token, name
			}
		}
	}
	return "", ""
}

// countExits gives the fate of a block that does not leave the function. The count needs no precision: it only has to
// rise when an edit gives the function another way to lose the block.
func (t *tracker) countExits() Fate {
	doubt, exits, body := Fate{Route: Anywhere}, 0, t.function.body
	// freed has an element for each brace that was opened after the statement, and one for the statement's own.
	freed := []bool{false}
	for _, c := range body[t.from+1:] {
		releaser, holder := t.releaser(c.tokens)
		last := len(freed) - 1
		letsGo := slices.ContainsFunc(c.tokens, leavesBlock) || t.holders[c.tokens[0]] && at(c.tokens, 1) == "="
		switch {
		case (letsGo || releaser != "") && c.conditions > body[t.from].conditions:
			return doubt // The source does not show whether this was compiled.
		case releaser != "" && releaser != "free" && (t.route&Inside != 0 || t.containers[holder]) && !t.arrival.Held:
			return doubt // The destructor of the object that holds the block may be what loses it.
		case releaser != "" && isConditional(c.tokens, holder):
		case releaser != "":
			freed[last] = true
		case letsGo && !freed[last]:
			exits++
		}
		if c.end() == "{" {
			freed = append(freed, freed[last])
		} else if c.end() == "}" && last > 0 {
			freed = freed[:last]
		}
	}
	// The last clause is the function's closing brace.
	if !freed[0] && (len(body) < 2 || body[len(body)-2].tokens[0] != "return") {
		exits++
	}
	if exits == 0 {
		return doubt // The function seems to free the block, so the mistake is in another.
	}
	return Fate{Exits: exits}
}

func leavesBlock(token string) bool { return token == "return" || token == "goto" || token == "throw" }

// isConditional reports whether a clause depends on more than the holder's being set.
func isConditional(tokens []string, holder string) bool {
	return tokens[0] == "else" || tokens[0] == "if" && at(tokens, 2) != holder
}

// class returns the class that a definition names before its ::, or "".
func (fn function) class() string {
	if at(fn.header, fn.name-1) == "::" {
		return at(fn.header, fn.name-2)
	}
	return ""
}

// forgets reports whether the file has the destructor of a class or a struct, and certainly does not free a member
// there. An empty class stands for any that has a C++ destructor.
func (f *File) forgets(class, member string) bool {
	key := [2]string{class, member}
	if _, known := f.forgotten[key]; !known {
		f.forgotten[key] = f.findsForgotten(class, member)
	}
	return f.forgotten[key]
}

func (f *File) findsForgotten(class, member string) bool {
	found, visited := false, make(map[string]bool)
	for _, c := range f.clauses {
		name := slices.Index(c.tokens, "(") - 1
		isCxx := at(c.tokens, name-1) == "~"
		if c.end() != "{" || name < 0 || !isCxx && !releases(c.tokens[name]) {
			continue
		}
		for _, fn := range f.definitions(c.tokens[name]) {
			if isCxx != (at(fn.header, fn.name-1) == "~") {
				continue // A constructor has its destructor's name.
			}
			object := fn.parameterOfType(class)
			isDestructor := object != "" || isCxx && (class == "" || class == c.tokens[name])
			// A function such as t_reset may leave a member for the real destructor, which is in another file.
			found = found || isDestructor && (isCxx || !slices.ContainsFunc(Words(c.tokens[name]), partialWords.has))
			if (isDestructor || fn.parameterOfType("void") != "") && f.mayFree(fn, object, member, visited) {
				return false
			}
		}
	}
	return found && !f.freesElsewhere(member)
}

// partialWords are in the names of functions that release only a part of an object.
const partialWords wordList = " reset clear done drop end put del "

func (fn function) parameterOfType(class string) string {
	for _, parameter := range fn.parameters() {
		if name := declaredName(parameter); name >= 0 && slices.Contains(parameter[:name], class) {
			return parameter[name]
		}
	}
	return ""
}

// mayFree reports whether a function, or one of the file's that it calls, does more with a member than assign to it.
// It may also free the member by giving object, unless that is "", to a function that the file does not define.
func (f *File) mayFree(fn function, object, member string, visited map[string]bool) bool {
	for _, c := range fn.body {
		for i, token := range c.tokens {
			if token == member && at(c.tokens, i+1) != "=" {
				return true
			}
			if !isCall(c.tokens, i) || readers.has(token) || passers.has(token) {
				continue
			}
			callees := f.definitions(token)
			getsObject := slices.ContainsFunc(splitList(c.tokens[i+2:]), func(argument []string) bool {
				return len(argument) == 1 && (argument[0] == object || argument[0] == "this")
			})
			if callees == nil && (isMacro(token) || getsObject && !strings.HasSuffix(token, "free")) {
				return true
			}
			isNew := !visited[token]
			visited[token] = true
			frees := func(callee function) bool { return f.mayFree(callee, "", member, visited) }
			if isNew && slices.ContainsFunc(callees, frees) {
				return true
			}
		}
	}
	return false
}

// forgetsInitialised reports whether tokens are the head of a constructor, whose list of initialisers allocates only
// for members that the destructor forgets.
func (f *File) forgetsInitialised(tokens []string) bool {
	class := at(tokens, slices.Index(tokens, "(")-1)
	found := false
	for i := 1; i < len(tokens); i++ {
		if tokens[i] != ":" || tokens[i-1] != ")" {
			continue
		}
		// The bracket ends the list, in place of the brace that starts the body.
		for _, item := range splitList(append(slices.Clone(tokens[i+1:len(tokens)-1]), ")")) {
			if !slices.ContainsFunc(item, Allocates) {
				continue
			}
			if !f.isRawPointer(item[0]) || !f.forgets(class, item[0]) {
				return false
			}
			found = true
		}
	}
	return found
}

// FreesForCaller reports whether the statement only hands on a void pointer that its function was given, as the one
// in a wrapper of free does.
func (s *Statement) FreesForCaller() bool {
	if s.function.header == nil {
		return false
	}
	pointer := s.function.parameterOfType("void")
	return slices.ContainsFunc(s.function.body[s.from:s.to], func(c clause) bool {
		use := slices.Index(c.tokens, pointer)
		return use >= 0 && len(s.function.body) <= maxWrapperClauses
	})
}

// maxWrapperClauses tells a wrapper of free from a destructor that takes its object as a void pointer.
const maxWrapperClauses = 5

// MayEndIn reports whether a function has a statement of that text which may be a tail call.
func (f *File) MayEndIn(name, text string) bool {
	for _, fn := range f.definitions(name) {
		for _, c := range fn.body {
			if s := f.At(name, c.last, false); s != nil && Equal(s.Text, text) && s.MayBeTailCall() {
				return true
			}
		}
	}
	return false
}

// LeadsTo reports whether a statement's text calls the named function, by way of any that the file defines.
func (f *File) LeadsTo(text, name string) bool {
	clauses, visited := Parse([]byte(text)).clauses, make(map[string]bool)
	for n := 0; n < len(clauses); n++ {
		for i, token := range clauses[n].tokens {
			if !isCall(clauses[n].tokens, i) || constants.has(token) || token == "switch" || visited[token] {
				continue
			}
			visited[token] = true
			for _, callee := range f.definitions(token) {
				clauses = append(clauses, callee.body...)
			}
		}
	}
	return visited[name]
}

// MayBeTailCall reports whether a compiler could turn the statement's call into a jump, because its function may do
// nothing more afterwards.
func (s *Statement) MayBeTailCall() bool {
	for _, c := range s.function.body[s.to-1:] {
		if c.end() == "}" || slices.ContainsFunc(c.tokens, wordList(" return break goto else ").has) {
			return true
		}
		if c.first > s.function.body[s.to-1].last && slices.Contains(c.tokens, "(") && c.tokens[0] != "if" {
			return false
		}
	}
	return true
}
