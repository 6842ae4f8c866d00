package sweep

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"memtrack/internal/app/options"
	"memtrack/internal/base/funcname"
	"memtrack/internal/base/glob"
	"memtrack/internal/model"
	"memtrack/internal/policy"
	"memtrack/internal/tracee/inject"
)

// coveragePrefixes start the functions that a compiler links in to write coverage. They are no code of the user's.
var coveragePrefixes = []string{"__gcov_", "gcov_do_dump", "__llvm_profile_", "llvm_gcda_"}

// frameworkScopes are those of the C++ test frameworks, which are often compiled into the user's executable.
var frameworkScopes = []string{"testing::", "Catch::", "doctest::", "boost::unit_test::"}

// isFrameworks reports whether a test framework allocates for itself. Its error paths are not the user's to fix.
func isFrameworks(stack []model.Frame) bool {
	at := slices.IndexFunc(stack, func(f model.Frame) bool { return !f.IsHook() && !f.IsRuntime() })
	return at >= 0 && hasAnyPrefix(funcname.Brief(stack[at].Function), frameworkScopes)
}

// NewSurvey returns the survey for the plain run.
func NewSurvey(o options.Sweep) *inject.Survey {
	isNamed := func(f model.Frame) bool {
		return slices.ContainsFunc(o.Functions, func(pattern string) bool { return matchesFunction(pattern, f.Function) }) ||
			slices.ContainsFunc(o.Files, func(pattern string) bool { return matchesFile(pattern, f.File) })
	}
	writesCoverage := func(f model.Frame) bool {
		return hasAnyPrefix(f.Function, coveragePrefixes)
	}
	return &inject.Survey{Wants: func(stack []model.Frame) bool {
		return !slices.ContainsFunc(stack, writesCoverage) && !isFrameworks(stack) &&
			(!isNarrowed(o) || slices.ContainsFunc(stack, isNamed))
	}}
}

func hasAnyPrefix(text string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

func isNarrowed(o options.Sweep) bool { return len(o.Functions)+len(o.Files) > 0 }

// matchesFunction takes a C++ function's name with all of its scopes, or with only the inner ones.
func matchesFunction(pattern, function string) bool {
	name := funcname.WithoutClone(funcname.Brief(function))
	return function != "" && (function == pattern || glob.Match(pattern, name) || glob.Match("*::"+pattern, name))
}

// matchesFile takes the end of a file's path, or of that of a directory above it.
func matchesFile(pattern, file string) bool {
	if strings.HasPrefix(pattern, ".") {
		pattern, _ = filepath.Abs(pattern)
	}
	pattern, path := filepath.Clean(pattern), "/"+filepath.Clean(file)
	pattern = "*/" + strings.TrimPrefix(pattern, "/")
	return file != "" && (glob.Match(pattern, path) || glob.Match(pattern+"/*", path))
}

// ofUsers keeps the stacks that have a frame of the user's. In a system program that counts as theirs, all do.
func ofUsers(stacks []inject.Stack, plain *model.Run, rules *policy.Policy) []inject.Stack {
	isOwn, isSubject := map[uint64]bool{}, map[uint64]bool{}
	for i := range plain.Processes {
		p := &plain.Processes[i]
		isOwn[p.Image] = p.Own && p.Fault == ""
		isSubject[p.Image] = !slices.ContainsFunc(p.Modules, rules.OwnsModule)
	}
	return slices.DeleteFunc(stacks, func(s inject.Stack) bool {
		return !isOwn[s.Process] || !s.InOwnModule && !isSubject[s.Process]
	})
}

// inOrderOfNovelty puts one stack of each error path before any that reaches such a path again from other callers. A
// sweep that is cut short has then seen the most.
func inOrderOfNovelty(stacks []inject.Stack) []inject.Stack {
	met, rank := map[uint64]int{}, make(map[inject.StackID]int, len(stacks))
	for _, s := range stacks {
		rank[s.ID] = met[s.Near]
		met[s.Near]++
	}
	slices.SortStableFunc(stacks, func(a, b inject.Stack) int { return cmp.Compare(rank[a.ID], rank[b.ID]) })
	return stacks
}
