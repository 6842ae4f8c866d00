// Package fingerprint names a leak by the functions that allocated it. Users keep fingerprints in baselines
// and in their code hosts, so the fingerprint of a given stack must never change.
package fingerprint

import (
	"fmt"
	"hash/fnv"
	"iter"

	"memtrack/internal/base/funcname"
	"memtrack/internal/base/lists"
	"memtrack/internal/model"
)

// Depth is the number of functions in a fingerprint.
const Depth = 3

// A Call is one of a fingerprint's functions, with its frame.
type Call struct {
	Name  string
	Frame model.Frame
}

// Calls returns the calls that make up a stack's fingerprint. They are the first of its [Route].
func Calls(stack []model.Frame, whose func(*model.Frame) model.Rank) []Call {
	return pick(func(yield func(Call) bool) {
		for i := range Route(stack, whose) {
			if !yield(Call{Name(&stack[i]), stack[i]}) {
				return
			}
		}
	})
}

// A Cache gives what [OfCalls] gives for the [Calls] of a stack. It shortens each name and hashes each list of names
// only once. The zero value is ready to use.
type Cache struct {
	names        map[[2]string]string
	fingerprints map[nameList]string
}

type nameList struct {
	names [Depth]string
	count int
}

// Of returns a stack's fingerprint.
func (c *Cache) Of(stack []model.Frame, whose func(*model.Frame) model.Rank) string {
	if c.names == nil {
		c.names, c.fingerprints = map[[2]string]string{}, map[nameList]string{}
	}
	var key nameList
	names := key.names[:0]
	for i := range Route(stack, whose) {
		if name := c.name(&stack[i]); len(names) == 0 || names[len(names)-1] != name {
			names = append(names, name)
		}
		if len(names) == Depth {
			break
		}
	}
	key.count = len(names)
	if c.fingerprints[key] == "" {
		c.fingerprints[key] = Of(names)
	}
	return c.fingerprints[key]
}

func (c *Cache) name(frame *model.Frame) string {
	if frame.Function == "" {
		return Name(frame)
	}
	key := [2]string{frame.Function, frame.LinkageName}
	name, known := c.names[key]
	if !known {
		name = Name(frame)
		c.names[key] = name
	}
	return name
}

// Route yields the indices of the frames that identify a stack, innermost first. They all have the highest rank that
// whose gives to any frame of the stack, and never [model.RankHook].
func Route(stack []model.Frame, whose func(*model.Frame) model.Rank) iter.Seq[int] {
	best := model.RankHook
	for i := 0; i < len(stack) && best < model.RankOwn; i++ {
		best = max(best, rankOf(&stack[i], whose(&stack[i])))
	}
	return func(yield func(int) bool) {
		for i := 0; i < len(stack) && best > model.RankHook; i++ {
			if frame := &stack[i]; rankOf(frame, whose(frame)) == best && !yield(i) {
				return
			}
		}
	}
}

// pick takes the first Depth of the candidates, which come innermost first. Neighbours of the same name are one call,
// because the depth of a recursion depends on the input, and optimisers both flatten recursion and split functions.
func pick(candidates iter.Seq[Call]) []Call {
	calls := make([]Call, 0, Depth)
	for call := range candidates {
		if len(calls) == 0 || calls[len(calls)-1].Name != call.Name {
			calls = append(calls, call)
		}
		if len(calls) == Depth {
			break
		}
	}
	return calls
}

// rankOf keeps the start-up code, which is linked into every executable, out of all fingerprints.
func rankOf(frame *model.Frame, whose model.Rank) model.Rank {
	if frame.Function == "_start" {
		return model.RankHook
	}
	return whose
}

// Name returns a frame's name in a fingerprint. A frame with no function is named by its module and offset. The
// offset changes with the code, but without it every leak of a stripped program would have the same fingerprint.
func Name(frame *model.Frame) string {
	switch {
	case frame.Function != "":
		return funcname.Stable(frame.Function, frame.LinkageName)
	case frame.Module == "": // Generated code has another address in each run.
		return "???"
	}
	return frame.Library() + "+" + frame.Address.String()
}

// Of returns the 64-bit FNV-1a hash of the names, each followed by a newline, as 16 hexadecimal digits.
func Of(names []string) string {
	hash := fnv.New64a()
	for _, name := range names {
		_, _ = hash.Write([]byte(name + "\n"))
	}
	return fmt.Sprintf("%016x", hash.Sum64())
}

// OfCalls is [Of] for the names of calls.
func OfCalls(calls []Call) string {
	return Of(lists.Map(calls, func(call Call) string { return call.Name }))
}

// OfDefect returns the fingerprint of a defect, given that of its stack.
func OfDefect(kind model.DefectKind, ofStack string) string {
	return Of([]string{string(kind), ofStack})
}
