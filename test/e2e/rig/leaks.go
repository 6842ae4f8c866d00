package rig

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
)

var templateArguments = regexp.MustCompile(`<[^<>]*>`)

// Unqualified returns a function's bare name, without its scope, template arguments and parameters.
func Unqualified(function string) string {
	name, _, _ := strings.Cut(strings.ReplaceAll(function, "(anonymous namespace)", ""), "(")
	for templateArguments.MatchString(name) {
		name = templateArguments.ReplaceAllString(name, "")
	}
	name, _, _ = strings.Cut(name, "[")
	return name[strings.LastIndexAny(name, ": ")+1:]
}

// OwnFunction returns the function of the user's innermost frame, or "".
func OwnFunction(stack []model.Frame) string {
	if at := slices.IndexFunc(stack, func(frame model.Frame) bool { return frame.Own }); at >= 0 {
		return stack[at].Function
	}
	return ""
}

// Leaks sums up the user's leaks of every kind but reachable, as sorted lines of "KIND BYTES BLOCKS in FUNCTION". The
// function is the user's innermost one.
func (r Result) Leaks(t testing.TB) []string {
	t.Helper()
	require.NotNil(t, r.Report, "no report; status %d\n%s", r.Status, r.Stderr)
	type key struct {
		kind     model.Kind
		function string
	}
	totals := map[key][2]uint64{}
	for _, leak := range r.Report.Leaks {
		if !leak.Own || leak.Kind == model.Reachable {
			continue
		}
		k := key{leak.Kind, "?"}
		if at := slices.IndexFunc(leak.Stack, func(frame model.Frame) bool { return frame.Own }); at >= 0 {
			k.function = Unqualified(leak.Stack[at].Function)
		}
		totals[k] = [2]uint64{totals[k][0] + leak.Bytes, totals[k][1] + leak.Blocks}
	}
	lines := []string{}
	for k, total := range totals {
		lines = append(lines, fmt.Sprintf("%s %d %d in %s", k.kind, total[0], total[1], k.function))
	}
	slices.Sort(lines)
	return lines
}

// Expect checks the exit status and the lines of [Result.Leaks], in any order.
func (r Result) Expect(t testing.TB, status int, leaks ...string) {
	t.Helper()
	require.ElementsMatch(t, leaks, r.Leaks(t), "%s%s", r.Stdout, r.Stderr)
	require.Equal(t, status, r.Status, "%s%s", r.Stdout, r.Stderr)
}
