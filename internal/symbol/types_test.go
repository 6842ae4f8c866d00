package symbol_test

import (
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"memtrack/internal/platform/arch"
	"memtrack/internal/symbol"
	"memtrack/internal/symbol/ctype"
	"memtrack/internal/testenv"
)

// A check is a line from witness.c: what the program's source expects, and the addresses to ask about.
type check struct {
	kind    string
	words   []string
	numbers []uint64
}

func (p *project) checks() (checks []check) {
	p.t.Helper()
	output, err := exec.Command(p.path("app")).Output()
	require.NoError(p.t, err)
	for line := range strings.Lines(string(output)) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		c := check{kind: fields[0]}
		for _, field := range fields[1:] {
			if number, err := strconv.ParseUint(field, 10, 64); err == nil {
				c.numbers = append(c.numbers, number)
			} else {
				c.words = append(c.words, field)
			}
		}
		checks = append(checks, c)
	}
	return checks
}

func nameOf(t *ctype.Type) string {
	if t == nil {
		return ""
	}
	return t.Name
}

func describeVariable(v symbol.Variable, _ bool) string {
	part := v.Type.At(v.Offset)
	found := nameOf(part.Type)
	switch {
	case part.Padding:
		found = "padding"
	case part.Ambiguous:
		found = "ambiguous"
	case part.Type == nil:
		found = "undescribed"
	}
	return fmt.Sprintf("%s %s %s %s %s", v.Function, v.Name, nameOf(v.Type), part.Path, found)
}

// answer returns what the check expects and what the object says.
func (c check) answer(object *symbol.Object) (want, got string) {
	switch c.kind {
	case "block":
		var stack []symbol.Call
		for _, address := range c.numbers[1:] {
			stack = append(stack, symbol.Call{Object: object, Address: address})
		}
		return c.words[1], nameOf(symbol.Allocated(c.words[2], stack).Type(c.numbers[0]))
	case "access":
		want = strings.TrimSpace(c.words[1] + " " + c.words[2])
		access, ok := object.Accessed(c.numbers[0])
		if !ok {
			return want, ""
		}
		if offset, told := access.Within(); told {
			return want, access.Type.Name + " " + access.Type.At(offset).Path
		}
		return want, access.Type.Name + " ?"
	case "static":
		return c.words[0], describeVariable(object.Variable(c.numbers[0]))
	}
	return c.words[0], describeVariable(object.Local(c.numbers[0], arch.FrameRegisters{SP: c.numbers[1], FP: c.numbers[2]}, c.numbers[3]))
}

// buildTyped compiles the sources with a compiler and its flags, and then runs any further commands.
func buildTyped(t testing.TB, compile, sources string, then ...string) *project {
	t.Helper()
	p := newProject(t)
	p.run("gcc -c -fPIC witness.c", compile+" -w -g -Wl,--build-id "+sources+" witness.o -o app")
	p.run(then...)
	p.buildID = buildIDOf(t, p.path("app"))
	return p
}

func (p *project) requireTypes(count int) {
	p.t.Helper()
	checks, object := p.checks(), p.open()
	require.Len(p.t, checks, count)
	for _, c := range checks {
		want, got := c.answer(object)
		assert.Equal(p.t, want, got, "%s %s", c.kind, c.words[0])
	}
}

const (
	cSources, cChecks     = "typed.c hidden.c", 51
	cppSources, cppChecks = "typed.cc", 21
)

func TestTypesInC(t *testing.T) {
	testenv.Slow(t)
	for _, compile := range []string{
		"gcc -O0", "gcc -O2", "gcc -O0 -gdwarf-4 -fno-pie -no-pie", "gcc -O2 -gdwarf-4 -fno-pie -no-pie", "gcc -O2 -gdwarf-2", "gcc -Os",
		"gcc -O2 -fstack-clash-protection -fstack-protector-strong -fcf-protection -fno-plt -D_FORTIFY_SOURCE=2",
		"gcc -O2 -gsplit-dwarf", "gcc -O2 -gsplit-dwarf -gdwarf-4", "gcc -O2 -gz -fdebug-types-section", "gcc -O0 -gdwarf-4 -fdebug-types-section",
		"clang -O0", "clang -O2", "clang -O2 -gdwarf-4", "clang -O2 -gsplit-dwarf",
	} {
		t.Run(compile, func(t *testing.T) { buildTyped(t, compile, cSources).requireTypes(cChecks) })
	}
}

func TestTypesInCPlusPlus(t *testing.T) {
	testenv.Slow(t)
	for _, compile := range []string{"g++ -O0", "g++ -O2", "g++ -O2 -gdwarf-4 -fdebug-types-section", "clang++ -O0", "clang++ -O2"} {
		t.Run(compile, func(t *testing.T) { buildTyped(t, compile, cppSources).requireTypes(cppChecks) })
	}
}

func TestTypesFromOtherFiles(t *testing.T) {
	for name, commands := range map[string][]string{
		"debug file": {"objcopy --only-keep-debug app app.debug", "objcopy --strip-all --add-gnu-debuglink=app.debug app"},
		"dwz":        {"cp app twin", "dwz -m common app twin"},
	} {
		t.Run(name, func(t *testing.T) { buildTyped(t, "gcc -O2", cSources, commands...).requireTypes(cChecks) })
	}
	t.Run("package", func(t *testing.T) {
		buildTyped(t, "gcc -O2 -gdwarf-4 -gsplit-dwarf", cSources, "dwp -e app", "find . -name *.dwo -delete").requireTypes(cChecks)
	})
}
