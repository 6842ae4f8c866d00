package memcheck

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"memtrack/internal/model"
	"memtrack/internal/policy/suppress"
	"memtrack/internal/report/valgrind"
)

// A setter takes the text after an option's equals sign. Its error says what to write instead.
type setter func(value string) error

// The options that ask for what memtrack does not do. Each gets a note, unless it is no or none.
const (
	definedness = `track-origins undef-value-errors expensive-definedness-checks`
	unavailable = `partial-loads-ok show-realloc-size-zero freelist-vol freelist-big-blocks redzone-size malloc-fill
	free-fill ignore-ranges ignore-range-below-sp workaround-gcc296-bugs modify-fds vgdb-error vgdb-stop-at xtree-leak
	xtree-memory trace-malloc trace-syscalls trace-signals trace-cfi trace-flags trace-notabove trace-notbelow
	trace-redir trace-sched trace-symtab trace-symtab-patt debug-dump dump-error profile-flags profile-heap
	profile-interval wait-for-gdb`
)

// ignored lists the options that tune Valgrind's own machinery, or offer a choice that memtrack does not have.
const ignored = `tool time-stamp error-limit leak-check-heuristics keep-stacktraces input-fd dsymutil
	vgdb vgdb-poll vgdb-prefix vgdb-shadow-registers xtree-leak-file xtree-memory-file xtree-compress-strings
	max-stackframe main-stacksize valgrind-stacksize max-threads alignment realloc-zero-bytes-frees soname-synonyms
	extra-debuginfo-path debuginfo-server allow-mismatched-debuginfo read-inline-info read-var-info sym-offsets
	smc-check sim-hints fair-sched scheduling-quantum kernel-variant merge-recursive-frames num-transtab-sectors
	avg-transtab-entry-size aspace-minaddr show-emwarns require-text-symbol sigill-diagnostics resync-filter
	unw-stack-scan-thresh unw-stack-scan-frames stats sanity-level core-redzone-size progress-interval
	px-default px-file-backed vex-iropt-level vex-iropt-register-updates vex-guest-max-insns vex-guest-chase
	max-guard-pages vex-iropt-fold-expr vex-iropt-unroll-thresh vex-iropt-verbosity vex-regalloc-version`

func (s *Settings) apply(option string) error {
	name, value, hasValue := strings.Cut(option, "=")
	if tool, rest, prefixed := strings.Cut(name, ":"); prefixed && strings.HasPrefix(tool, "--") {
		// Valgrind ignores an option with our name in front, so the two can share their options.
		if tool != "--"+toolName && tool != "--memtrack" {
			return nil
		}
		name = "--" + rest
	}
	if !hasValue && s.applySwitch(name) {
		return nil
	}
	set := s.setter(name)
	switch {
	case set == nil:
		return fmt.Errorf("unknown option %q; `memtrack-valgrind --help` lists the options", option)
	case !hasValue:
		return fmt.Errorf("%s needs a value; write %[1]s=VALUE, with no space", name)
	}
	if err := set(value); err != nil {
		return fmt.Errorf("bad option %q: %w", option, err)
	}
	return nil
}

func (s *Settings) applySwitch(name string) (known bool) {
	switch name {
	case "-h", "--help", "--help-debug", "--help-dyn-options":
		s.Help = true
	case "--version":
		s.Version = true
	case "-q", "--quiet":
		s.verbosity--
	case "-v", "--verbose":
		s.verbosity++
	case "-s":
		s.output.ListErrors = true
	case "-d":
	default:
		return false
	}
	return true
}

// setter returns nil for an unknown option.
func (s *Settings) setter(option string) setter {
	name, long := strings.CutPrefix(option, "--")
	switch {
	case !long:
		return nil
	case slices.Contains(strings.Fields(ignored), name):
		return func(string) error { return nil }
	case slices.Contains(strings.Fields(definedness+" "+unavailable), name):
		return func(value string) error {
			s.unsupported = slices.DeleteFunc(s.unsupported, func(o string) bool { return o == option })
			if value != "no" && value != "none" {
				s.unsupported = append(s.unsupported, option)
			}
			return nil
		}
	}
	return s.setters()[name]
}

func (s *Settings) setters() map[string]setter {
	out := &s.output
	accepted := yesOrNo(func(bool) {})
	noSockets := func(string) error { return errors.New("sockets are not supported; write to a file or a descriptor") }
	return map[string]setter{
		"leak-check": oneOf(into(&out.LeakCheck), map[string]valgrind.LeakCheck{
			"no": valgrind.LeakCheckNo, "summary": valgrind.LeakCheckSummary,
			"yes": valgrind.LeakCheckFull, "full": valgrind.LeakCheckFull,
		}),
		"leak-resolution": oneOf(into(&out.Resolution), map[string]valgrind.LeakResolution{
			"low": valgrind.ResolutionLow, "med": valgrind.ResolutionMed, "high": valgrind.ResolutionHigh,
		}),
		"show-leak-kinds":       kindSet(&out.ShowKinds),
		"errors-for-leak-kinds": kindSet(&out.ErrorKinds),
		"show-reachable": yesOrNo(func(yes bool) {
			s.show(model.Reachable, false)
			if yes {
				out.ShowKinds = valgrindKinds()
			}
		}),
		"show-possibly-lost": yesOrNo(func(yes bool) { s.show(model.Possible, yes) }),
		"error-exitcode":     number(into(&s.errorExitCode), math.MinInt32, math.MaxInt32),
		"run-libc-freeres":   yesOrNo(into(&s.libcFreeres)),
		"run-cxx-freeres":    yesOrNo(into(&s.cxxFreeres)),

		"leaks-only":            yesOrNo(into(&s.leaksOnly)),
		"show-mismatched-frees": yesOrNo(into(&s.mismatchedFrees)),
		"track-fds": oneOf(into(&out.TrackFDs), map[string]valgrind.TrackFDs{
			"no": valgrind.TrackNone, "bad": valgrind.TrackNone, "yes": valgrind.TrackOthers, "all": valgrind.TrackAll,
		}),
		"fd-errors": yesOrNo(into(&out.DescriptorErrors)),

		"suppressions": text(func(path string) { s.suppressions = append(s.suppressions, path) }),
		"gen-suppressions": oneOf(into(&out.GenSuppressions), map[string]func(model.Finding) string{
			"no": nil, "yes": suppress.Generate, "all": suppress.Generate,
		}),
		"default-suppressions": yesOrNo(into(&s.defaultSuppressions)),
		"show-error-list":      oneOf(into(&out.ListErrors), map[string]bool{"no": false, "yes": true, "all": true}),

		"log-file":         s.file(&s.log),
		"xml-file":         s.file(&s.xmlLog),
		"log-fd":           number(func(n int) { s.log = destination{descriptor: n} }, nowhere, math.MaxInt32),
		"xml-fd":           number(func(n int) { s.xmlLog = destination{descriptor: n} }, nowhere, math.MaxInt32),
		"log-socket":       noSockets,
		"xml-socket":       noSockets,
		"xml":              yesOrNo(into(&s.xml)),
		"xml-user-comment": text(into(&out.UserComment)),

		"num-callers":       number(into(&out.NumCallers), 1, 500),
		"demangle":          yesOrNo(func(yes bool) { out.Mangled = !yes }),
		"fullpath-after":    text(func(part string) { out.FullPathAfter = append(out.FullPathAfter, part) }),
		"error-markers":     text(func(pair string) { out.BeginMarker, out.EndMarker, _ = strings.Cut(pair, ",") }),
		"enable-debuginfod": yesOrNo(into(&s.Debuginfod)),

		"trace-children-skip":        text(func(list string) { s.skip = strings.Split(list, ",") }),
		"trace-children-skip-by-arg": text(func(list string) { s.skipArgs = strings.Split(list, ",") }),
		"child-silent-after-fork":    yesOrNo(into(&s.silentForks)),

		"trace-children": accepted, "command-line-only": accepted,
		"keep-debuginfo": accepted, "show-below-main": accepted, "exit-on-first-error": accepted,
	}
}

func (s *Settings) show(kind model.Kind, shown bool) {
	s.output.ShowKinds = slices.DeleteFunc(s.output.ShowKinds, func(k model.Kind) bool { return k == kind })
	if shown {
		s.output.ShowKinds = append(s.output.ShowKinds, kind)
	}
}

func (s *Settings) file(to *destination) setter {
	return func(pattern string) error {
		*to = destination{pattern: pattern}
		_, err := expand(pattern, 0, s.getenv)
		return err
	}
}

func into[T any](field *T) func(T) { return func(value T) { *field = value } }

func text(store func(string)) setter {
	return func(value string) error {
		store(value)
		return nil
	}
}

func oneOf[T any](store func(T), values map[string]T) setter {
	return func(word string) error {
		value, known := values[word]
		if !known {
			return fmt.Errorf("use one of %s", strings.Join(slices.Sorted(maps.Keys(values)), ", "))
		}
		store(value)
		return nil
	}
}

func yesOrNo(store func(bool)) setter { return oneOf(store, map[string]bool{"yes": true, "no": false}) }

func number(store func(int), low, high int) setter {
	return func(digits string) error {
		value, err := strconv.Atoi(digits)
		if err != nil || value < low || value > high {
			return fmt.Errorf("use a whole number from %d to %d", low, high)
		}
		store(value)
		return nil
	}
}

func valgrindKinds() []model.Kind {
	return []model.Kind{model.Definite, model.Indirect, model.Possible, model.Reachable}
}

func kindSet(field *[]model.Kind) setter {
	return func(list string) error {
		*field = nil
		switch list {
		case "none":
		case "all":
			*field = valgrindKinds()
		default:
			for word := range strings.SplitSeq(list, ",") {
				if !slices.Contains(valgrindKinds(), model.Kind(word)) {
					return errors.New("use all, none, or a list of definite, indirect, possible and reachable")
				}
				*field = append(*field, model.Kind(word))
			}
		}
		return nil
	}
}
