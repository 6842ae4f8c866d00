package frames_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"memtrack/internal/analysis/frames"
	"memtrack/internal/base/span"
	"memtrack/internal/model"
	"memtrack/internal/platform/debugger"
)

// answer returns the name, or the variables, that a probe asks for.
func (p *program) answer(thread *debugger.Thread) string {
	r, stack := thread.Registers().General, p.Unwind(thread.Registers())
	if r[kind] == askName {
		return p.Name(stack, r[first], frames.Block{Range: span.Range{Start: r[second], End: r[second] + r[third]}})
	}
	var names []string
	for _, l := range p.Locals(stack, func(word uint64) bool { return word == r[first] }) {
		names = append(names, l.Name)
		if l.Address != 0 {
			same, _ := p.Word(stack, l.Address)
			assert.Equal(p.t, l, same)
		}
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func TestWordsAreNamedAsInTheSource(t *testing.T) {
	for source, probes := range map[string]int{"names.c": 20, "names.cc": 12, "freeing.c": 1} {
		t.Run(source, func(t *testing.T) {
			eachBuild(t, source, func(p *program) func(*debugger.Thread, debugger.Kind) {
				asked := 0
				p.t.Cleanup(func() { assert.Equal(p.t, probes, asked) })
				return func(thread *debugger.Thread, _ debugger.Kind) {
					asked++
					caller := p.Symbolize(p.Unwind(thread.Registers()))[1]
					assert.Equal(p.t, p.comment(caller), cmp.Or(p.answer(thread), "nothing"), "line %d", caller.Line)
				}
			})
		})
	}
}

func functionsOf(stack []model.Frame) (names []string) {
	for _, f := range stack {
		names = append(names, f.Function)
	}
	return names
}

func TestAStackHasTheFunctionsThatEndedInTailCalls(t *testing.T) {
	eachBuild(t, "freeing.c", func(p *program) func(*debugger.Thread, debugger.Kind) {
		var functions []string
		p.t.Cleanup(func() { assert.Equal(p.t, []string{"release", "message_free", "spool_drop", "main"}, functions) })
		return func(thread *debugger.Thread, _ debugger.Kind) {
			functions = functionsOf(p.Symbolize(p.Unwind(thread.Registers())))
		}
	})
}

// outermost returns the address of the frame that calls main, and the registers that it will get back.
func outermost(stack frames.Stack) []uint64 {
	f := stack[max(len(stack)-3, 0)]
	values := []uint64{f.PC}
	for _, r := range f.Registers {
		if r.Known {
			values = append(values, r.Value)
		}
	}
	return values
}

// The steps go through prologues, epilogues, stubs, the loader and the allocator.
func TestEveryInstructionUnwindsToMain(t *testing.T) {
	eachBuild(t, "names.cc", func(p *program) func(*debugger.Thread, debugger.Kind) {
		return func(thread *debugger.Thread, _ debugger.Kind) {
			want := p.Unwind(thread.Registers())
			const breakInstruction = 0xcc
			for range 300 {
				stack := p.Unwind(thread.Registers())
				f := stack[0]
				if f.Module.Object.Code(f.PC-f.Module.Bias, 1)[0] == breakInstruction || len(stack) == 3 {
					return
				}
				if !assert.Equal(p.t, outermost(want), outermost(stack), "%+v", p.Symbolize(stack)[0]) {
					return
				}
				_, err := thread.Step()
				assert.NoError(p.t, err)
			}
		}
	})
}

func TestADepartureNamesTheReturnThatWasTaken(t *testing.T) {
	for source, calls := range map[string]int{"returns.c": 44, "returns.cc": 12} {
		t.Run(source, func(t *testing.T) {
			eachBuild(t, source, func(p *program) func(*debugger.Thread, debugger.Kind) {
				f := &follower{program: p}
				p.t.Cleanup(func() {
					assert.Equal(p.t, calls, f.calls)
					assert.Less(p.t, f.visits, 8*calls, "a loop must not stop at each turn")
				})
				return f.handle
			})
		})
	}
}

// A follower follows the caller of each probe to its return.
type follower struct {
	*program
	departure     *frames.Departure
	caller, exit  model.Frame
	calls, visits int
}

func (f *follower) handle(thread *debugger.Thread, event debugger.Kind) {
	switch r := thread.Registers(); {
	case event == debugger.Reached:
		f.visits++
		if f.departure.Visit(r) {
			f.exit = f.departure.Stack()[0]
			for _, address := range f.departure.Breakpoints() {
				f.Unbreak(address)
			}
		}
	case r.General[kind] == askReturn:
		const innermostInlined = 100
		stack := f.Unwind(r)
		f.departure, f.caller, f.exit = f.Departure(stack, 1, innermostInlined), f.Symbolize(stack)[1], model.Frame{}
		for _, address := range f.departure.Breakpoints() {
			assert.NoError(f.t, f.Break(address))
		}
	case r.General[kind] == tellReturned:
		f.calls++
		assert.Equal(f.t, f.caller.Function, f.exit.Function)
		way := fmt.Sprint("way ", r.General[first])
		if strings.HasSuffix(f.t.Name(), "clang_-O2") && f.comment(f.exit) == "clang may merge the returns" {
			return
		}
		assert.Contains(f.t, f.comment(f.exit), way, "%s, %s: line %d", f.caller.Function, way, f.exit.Line)
	}
}
