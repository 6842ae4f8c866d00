package options

import (
	"slices"
	"strings"

	"memtrack/internal/base/lists"
	"memtrack/internal/model"
	"memtrack/internal/report"
)

// A Flag describes one flag and its environment variable.
type Flag struct {
	// Name has no dashes in front.
	Name string
	// Placeholder stands for the value in help; a boolean flag has none. The shell completes FILE, PATH and
	// DIR as paths.
	Placeholder string
	Help        string
	// A repeatable flag adds to a list, and its variable is comma-separated. For any other flag, the last value wins.
	Repeatable bool
	// Boolean flags need no value.
	Boolean bool
	// Commands are the subcommands of collect that take the flag.
	Commands []string
	// Completions are the words that a shell offers for the value.
	Completions []string

	set setter
}

// Variable returns the name of the flag's environment variable.
func (f Flag) Variable() string {
	return "MEMTRACK_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
}

// TakenBy reports whether a subcommand of collect takes the flag.
func (f Flag) TakenBy(command string) bool { return slices.Contains(f.Commands, command) }

// Flags lists every flag, in the order of help and of docs/options.md.
func Flags() []Flag { return new(Options).flags() }

// flags returns the flags, with setters that change o.
func (o *Options) flags() []Flag {
	var (
		listening = []string{"listen"}
		tracking  = []string{"run", "listen"}
		sweeping  = []string{"sweep"}
		judging   = []string{"run", "sweep", "listen"}
		reporting = []string{"run", "sweep", "listen", "report", "merge", "snapshot"}
		rendering = append(slices.Clip(reporting), "diff", "why", "inventory", "whatis")
		reaching  = []string{"listen", "top", "snapshot", "why", "inventory", "whatis"}
		kindWords = append(append(lists.Strings(model.Kinds()), allWord, noneWord), lists.Strings(model.Checks())...)
	)
	return []Flag{{
		Name: "report", Placeholder: "FORMAT[=PATH]", Repeatable: true, Commands: rendering,
		Help: "write a report; - is stdout and %p the root's pid", Completions: lists.Strings(report.Formats()),
		set: add(parseTarget, &o.Reports),
	}, {
		Name: "show", Placeholder: "KINDS", Commands: reporting, Completions: append(slices.Clip(kindWords), abandonedWord),
		Help: "kinds of leak to list, and bad-free, bad-access, descriptor, mapping, thread or abandoned",
		set:  o.setShow,
	}, {
		Name: "max-entries", Placeholder: "N", Commands: rendering, Completions: []string{allWord},
		Help: "list at most N leaks in the text report, or all",
		set:  store(parseMaxEntries, &o.MaxEntries),
	}, {
		Name: "full-stacks", Boolean: true, Commands: rendering,
		Help: "fold no library frames and shorten no names",
		set:  store(parseBool, &o.FullStacks),
	}, {
		Name: "source-root", Placeholder: "DIR", Commands: rendering,
		Help: "directory that source paths are relative to (default: the repository)",
		set:  store(parsePath, &o.SourceRoot),
	}, {
		Name: "fail-on", Placeholder: "KINDS", Commands: judging, Completions: append(slices.Clip(kindWords), growthWord),
		Help: "what fails the run: the words of --show, and growth (default: definite,indirect; none when sampled)",
		set:  o.setFailOn,
	}, {
		Name: "strict", Boolean: true, Commands: judging,
		Help: "guard the heap, and also fail on bad frees and accesses, descriptors, mappings and threads",
		set:  store(parseBool, &o.Strict),
	}, {
		Name: "explain", Boolean: true, Commands: []string{"run", "sweep"},
		Help: "run again to find where the last pointer to each leak was lost",
		set:  store(parseBool, &o.Explain),
	}, {
		Name: "error-exitcode", Placeholder: "N", Commands: judging,
		Help: "exit status when leaks fail the run (default: 23)",
		set:  store(parseExitCode, &o.ErrorExitCode),
	}, {
		Name: "only", Placeholder: "GLOB", Repeatable: true, Commands: judging,
		Help: "count as yours only the executables and libraries that match",
		set:  add(parseGlob, &o.Only),
	}, {
		Name: "skip", Placeholder: "GLOB", Repeatable: true, Commands: judging,
		Help: "do not count as yours the executables and libraries that match",
		set:  add(parseGlob, &o.Skip),
	}, {
		Name: "suppressions", Placeholder: "FILE", Repeatable: true, Commands: judging,
		Help: "ignore the findings that a Valgrind or LeakSanitizer suppression file matches",
		set:  add(parsePath, &o.Suppressions),
	}, {
		Name: "gen-suppressions", Boolean: true, Commands: reporting,
		Help: "print a suppression under each listed finding",
		set:  store(parseBool, &o.GenSuppressions),
	}, {
		Name: "unused-suppressions", Boolean: true, Commands: judging,
		Help: "list the suppressions that matched nothing",
		set:  store(parseBool, &o.UnusedSuppressions),
	}, {
		Name: "baseline", Placeholder: "FILE", Commands: judging,
		Help: "fail only on the findings that FILE does not know",
		set:  store(parsePath, &o.Baseline),
	}, {
		Name: "write-baseline", Placeholder: "FILE", Commands: judging,
		Help: "add this run's findings to FILE, and do not fail on them",
		set:  store(parsePath, &o.WriteBaseline),
	}, {
		Name: "baseline-counts", Boolean: true, Commands: judging,
		Help: "also fail when a known leak loses more blocks than recorded",
		set:  store(parseBool, &o.BaselineCounts),
	}, {
		Name: "sample", Placeholder: "SIZE", Commands: tracking, Completions: []string{"1", "64K", "512K"},
		Help: "mean bytes between samples, such as 512K (default: 1, every allocation)",
		set:  store(parseSample, &o.Sample),
	}, {
		Name: "seed", Placeholder: "N", Commands: tracking,
		Help: "seed that makes a sampled run repeatable (default: 0, random)",
		set:  store(parseSeed, &o.Seed),
	}, {
		Name: "exit-timeout", Placeholder: "DURATION", Commands: tracking,
		Help: "how long a sampled program's exit waits for its scan (default: 10s)",
		set:  store(parseDuration, &o.ExitTimeout),
	}, {
		Name: "record", Placeholder: "FILE", Commands: judging,
		Help: "keep a recording of the heap, for report and diff",
		set:  store(parsePath, &o.Record),
	}, {
		Name: "record-events", Boolean: true, Commands: tracking,
		Help: "also record every allocation and free",
		set:  store(parseBool, &o.RecordEvents),
	}, {
		Name: "events", Boolean: true, Commands: []string{"report"},
		Help: "print a recording's allocations and frees as JSON Lines",
		set:  store(parseBool, &o.Events),
	}, {
		Name: "max-peak", Placeholder: "SIZE", Commands: tracking,
		Help: "fail if the heap of a process of yours is ever larger",
		set:  store(optional(ParseSize), &o.MaxPeak),
	}, {
		Name: "max-allocations", Placeholder: "N", Commands: tracking,
		Help: "fail if a process of yours allocates more often",
		set:  store(optional(parseCount), &o.MaxAllocations),
	}, {
		Name: "max-growth", Placeholder: "PERCENT", Commands: []string{"diff"},
		Help: "fail if the heap has grown by more",
		set:  store(optional(parsePercent), &o.MaxGrowth),
	}, {
		Name: "inventory", Boolean: true, Commands: []string{"run", "listen", "snapshot"},
		Help: "account for all of each process's memory",
		set:  store(parseBool, &o.Inventory),
	}, {
		Name: "break-at", Placeholder: "[THREAD:]N", Commands: tracking,
		Help: "raise SIGTRAP at the allocation that a report numbered",
		set:  store(parseBreakpoint, &o.BreakAt),
	}, {
		Name: "fail-allocation", Placeholder: "[THREAD:]N", Commands: []string{"run"},
		Help: "make that allocation fail, numbered as for --break-at, or the @STACK that a sweep names",
		set:  store(parseFailure, &o.FailAllocation),
	}, {
		Name: "jobs", Placeholder: "N", Commands: sweeping,
		Help: "make N runs at once; they must not share files or ports (default: 1)",
		set:  store(parseJobs, &o.Sweep.Jobs),
	}, {
		Name: "max-runs", Placeholder: "N", Commands: sweeping,
		Help: "try at most N stacks",
		set:  store(parseRuns, &o.Sweep.MaxRuns),
	}, {
		Name: "max-time", Placeholder: "DURATION", Commands: sweeping,
		Help: "stop this long after the plain run",
		set:  store(parseLimit, &o.Sweep.MaxTime),
	}, {
		Name: "timeout", Placeholder: "DURATION", Commands: sweeping,
		Help: "call a run a hang after this long (default: from the plain run's time)",
		set:  store(parseLimit, &o.Sweep.Timeout),
	}, {
		Name: "function", Placeholder: "GLOB", Repeatable: true, Commands: sweeping,
		Help: "try only the stacks that pass through a function that matches",
		set:  add(parseText, &o.Sweep.Functions),
	}, {
		Name: "file", Placeholder: "GLOB", Repeatable: true, Commands: sweeping,
		Help: "try only the stacks that pass through a source file that matches",
		set:  add(parseText, &o.Sweep.Files),
	}, {
		Name: "accesses", Boolean: true, Commands: []string{"run"},
		Help: "sample loads and stores, and say which data they touch",
		set:  store(parseBool, &o.Accesses),
	}, {
		Name: "access-log", Placeholder: "FILE", Commands: []string{"run"},
		Help: "write each sampled access to FILE as a line of JSON; implies --accesses",
		set:  store(parsePath, &o.AccessLog),
	}, {
		Name: "http", Placeholder: "ADDR", Commands: listening,
		Help: "serve pprof profiles and Prometheus metrics; a bare port is on loopback",
		set:  store(parseText, &o.HTTP),
	}, {
		Name: "interval", Placeholder: "DURATION", Commands: []string{"top"},
		Help: "time between two screens (default: 1s)",
		set:  store(parseDuration, &o.Interval),
	}, {
		Name: "once", Boolean: true, Commands: []string{"top"},
		Help: "print one screen as plain text, and leave",
		set:  store(parseBool, &o.Once),
	}, {
		Name: "socket", Placeholder: "PATH", Commands: reaching,
		Help: "the listener's socket (default: the one that preloaded programs look for)",
		set:  store(parseSocket, &o.Socket),
	}, {
		Name: "allow-uid", Placeholder: "UID", Repeatable: true, Commands: judging,
		Help: "accept a peer that runs as this other user",
		set:  add(parseUID, &o.AllowUIDs),
	}}
}

type setter func(text string) error

// store returns the setter that replaces a field.
func store[T any](parse func(string) (T, error), field *T) setter {
	return func(text string) (err error) {
		*field, err = parse(text)
		return err
	}
}

// optional returns the parser for a field that is nil until it is set.
func optional[T any](parse func(string) (T, error)) func(string) (*T, error) {
	return func(text string) (*T, error) {
		value, err := parse(text)
		return &value, err
	}
}

// add returns the setter that extends a list.
func add[T comparable](parse func(string) (T, error), list *[]T) setter {
	return func(text string) error {
		value, err := parse(text)
		if err == nil && !slices.Contains(*list, value) {
			*list = append(*list, value)
		}
		return err
	}
}
