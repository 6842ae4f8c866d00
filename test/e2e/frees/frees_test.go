// Package frees tests double, invalid and mismatched frees.
package frees

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/test/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func mistakes(t *testing.T) string {
	return rig.Compile(t, "frees/mistakes.cc", "-O0", "-w", "-rdynamic", "-I", rig.Repository("include"))
}

// call names a stack by its first function, and by the user's innermost one.
func call(stack []model.Frame) string {
	if len(stack) == 0 {
		return "?"
	}
	function, _, _ := strings.Cut(stack[0].Function, "(")
	return strings.TrimPrefix(function, "operator ") + " in " + rig.OwnFunction(stack)
}

func summaries(result rig.Result) (lines []string) {
	for _, d := range result.Report.Defects {
		line := fmt.Sprintf("%s by %s", d.Kind, call(d.Stack))
		if d.AllocatedStack != nil {
			line += fmt.Sprintf(", at %d of %d from %s", d.Offset, d.Bytes, call(d.AllocatedStack))
		}
		lines = append(lines, line)
	}
	return lines
}

func TestEachMistakeIsNamed(t *testing.T) {
	const twice = "double-free by free in drop, at 0 of 24 from malloc in make"
	const freeNew = "mismatched-free by free in drop, at 0 of 4 from new in "
	program := mistakes(t)
	for mistake, want := range map[string]string{
		"twice": twice, "twice_reused": twice, "twice_in_threads": twice, "twice_over_fork": twice,
		"twice_in_child": twice,
		"twice_large":    "double-free by free in drop, at 0 of 1048576 from malloc in make",
		"resize_freed":   "double-free by realloc in grow, at 0 of 24 from malloc in make",

		"inside":        "invalid-free by free in drop, at 608 of 1000 from malloc in make",
		"unaligned":     "invalid-free by free in drop, at 1 of 24 from malloc in make",
		"delete_cookie": "invalid-free by delete in delete_cookie, at 8 of 11 from new[] in delete_cookie",
		"not_heap":      "invalid-free by free in drop",
		"unmapped":      "invalid-free by free in drop",
		"garbage":       "invalid-free by free in drop",

		"free_new": freeNew + "free_new", "before_exec": freeNew + "free_new", "after_check": freeNew + "free_new",
		"mismatch_over_fork": freeNew + "mismatch_over_fork",
		"resize_new":         "mismatched-free by realloc in grow, at 0 of 4 from new in resize_new",
		"delete_malloc":      "mismatched-free by delete in delete_malloc, at 0 of 4 from malloc in make",
		"delete_array":       "mismatched-free by delete in delete_array, at 0 of 10 from new[] in delete_array",
		"delete_scalar":      "mismatched-free by delete[] in delete_scalar, at 0 of 4 from new in delete_scalar",
		"delete_strdup":      "mismatched-free by delete[] in delete_strdup, at 0 of 4 from malloc in delete_strdup",
		"delete_base":        "mismatched-free by delete in delete_base, at 0 of 16 from new in delete_base",
	} {
		for way, arguments := range map[string][]string{
			"records": {program, mistake}, "young": {program, mistake, "young"}, "guards": {"--strict", program, mistake},
		} {
			t.Run(mistake+"/"+way, func(t *testing.T) {
				t.Parallel()
				result := rig.Collect(t, arguments...).Run(t)
				require.Equal(t, []string{want}, summaries(result), result.Stderr)
				stack := result.Report.Defects[0].Stack
				assert.Equal(t, "main", stack[len(stack)-1].Function)
			})
		}
	}
}

func only(t *testing.T, arguments ...string) model.Defect {
	t.Helper()
	result := rig.Collect(t, arguments...).Run(t)
	require.Len(t, result.Report.Defects, 1, result.Stderr)
	return result.Report.Defects[0]
}

func TestTheFirstFreeIsShownWhereItIsKnown(t *testing.T) {
	program := mistakes(t)
	for _, mistake := range []string{"twice", "twice_in_threads", "twice_over_fork", "inside_freed"} {
		freed := only(t, program, mistake).FreedStack
		require.Equal(t, "free in first_free", call(freed), mistake)
		assert.Greater(t, len(freed), 2, mistake)
	}
	freed := only(t, program, "twice", "young").FreedStack
	assert.Equal(t, "free in first_free", call(freed))
	assert.Len(t, freed, 2, "of a young block's free, only the caller is kept")
	assert.Empty(t, only(t, program, "twice_in_threads", "young").FreedStack)
}

func TestAfterManyDistinctStacksOnlyTheFirstFreeIsShortened(t *testing.T) {
	d := only(t, mistakes(t), "twice_late")
	assert.Len(t, d.Stack, 2+6+2)
	assert.False(t, d.StackCut)
	assert.Equal(t, "free in first_free", call(d.FreedStack))
	assert.Len(t, d.FreedStack, 1+4)
}

func TestASampledRunFindsTheDoubleFreeOfAGuardedBlock(t *testing.T) {
	d := only(t, "--sample", "2", "--fail-on", "bad-access", mistakes(t), "twice_sampled")
	assert.Equal(t, []string{"double-free", "free in drop", "free in first_free", "malloc in make"},
		[]string{string(d.Kind), call(d.Stack), call(d.FreedStack), call(d.AllocatedStack)})
}

func TestTheDetailsAreThoseOfTheCall(t *testing.T) {
	program := mistakes(t)
	assert.EqualValues(t, 8, only(t, program, "delete_base").AccessBytes)
	assert.EqualValues(t, uint64(0xdeadbeefdeadbee0), only(t, program, "garbage").Address)
	assert.True(t, only(t, program, "local").OnStack)
	static := only(t, program, "not_heap")
	assert.Equal(t, "variable+16", fmt.Sprintf("%s+%d", static.Variable, static.Offset))
	for _, d := range []model.Defect{only(t, program, "repeated"), only(t, program, "repeated", "young")} {
		assert.EqualValues(t, 5, d.Count)
		assert.Equal(t, "repeats", d.Test)
		assert.Equal(t, 1, d.Thread)
	}
}

func TestABadFreeFailsTheRunOnlyOnRequest(t *testing.T) {
	program := mistakes(t)
	rig.Collect(t, program, "free_new").Run(t).Expect(t, 0)
	assert.Equal(t, syscall.SIGABRT, rig.Collect(t, program, "twice").Run(t).Signal)
	rig.Collect(t, "--fail-on", "bad-free", program, "free_new").Run(t).Expect(t, 23)
	assert.Empty(t, rig.Collect(t, "--sample", "2", program, "free_new").Succeed(t).Report.Defects)
}

func TestABlockWhoseRecordAForkHasLostMayBeFreed(t *testing.T) {
	assert.Empty(t, summaries(rig.Collect(t, rig.Compile(t, "frees/interrupted.c")).Succeed(t)))
}

func TestTheListHasALimit(t *testing.T) {
	report := rig.Collect(t, mistakes(t), "everywhere").Succeed(t).Report
	assert.Len(t, report.Defects, 1000)
	require.Len(t, report.Warnings, 1)
	assert.Contains(t, report.Warnings[0], "at most 1000 are listed")
}
