// Package memcheck is the logic of memtrack-valgrind: it reads Valgrind's options, decides which processes of a run
// stand for the one that Valgrind would have checked, and writes their logs.
package memcheck

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"memtrack/internal/app/options"
	"memtrack/internal/base/lists"
	"memtrack/internal/report/valgrind"
)

// StatusUsage is Valgrind's status for whatever stops it before the program starts.
const StatusUsage = 1

const (
	toolName = "memcheck"
	rcName   = ".valgrindrc"
)

// Settings are what the rc files, VALGRIND_OPTS and the command line ask for.
type Settings struct {
	// With Help or Version set, there is nothing to run.
	Help, Version bool
	// Argv is the program and its arguments.
	Argv []string
	// Tracking holds the collector's options.
	Tracking   *options.Options
	Debuginfod bool
	Requests   *Requests

	output              valgrind.Options
	log, xmlLog         destination
	xml                 bool
	verbosity           int
	errorExitCode       int
	suppressions        []string
	defaultSuppressions bool
	silentForks         bool
	skip, skipArgs      []string
	// libcFreeres and cxxFreeres hide what those libraries keep for themselves.
	libcFreeres, cxxFreeres    bool
	leaksOnly, mismatchedFrees bool
	// unsupported holds the given options that ask for what memtrack does not do.
	unsupported []string
	notes       []string
	getenv      func(string) string
}

// A word is an option and the file or variable that it came from. The origin is empty for the command line.
type word struct{ text, origin string }

// Load reads ~/.valgrindrc, VALGRIND_OPTS, ./.valgrindrc and the command line, in that order. A later option wins.
func Load(args []string, getenv func(string) string) (*Settings, error) {
	s := &Settings{
		Debuginfod: true, output: valgrind.DefaultOptions(), log: destination{descriptor: syscall.Stderr},
		xmlLog: destination{descriptor: nowhere}, verbosity: 1, libcFreeres: true, cxxFreeres: true,
		defaultSuppressions: true, mismatchedFrees: true, getenv: getenv,
	}
	s.Requests = newRequests(s)
	var given []string
	given, s.Argv = splitCommandLine(args[1:])
	s.output.ToolArgv = args[:1+len(given)]
	words := s.ownVariables()
	if !slices.Contains(given, "--command-line-only=yes") {
		words = append(words, s.defaultOptions()...)
	}
	words = append(words, wordsOf(given, "")...)
	// Check the tool first. Otherwise the error would be about one of that tool's options, which we do not know.
	if tool := chosenTool(words); tool != toolName {
		return nil, fmt.Errorf("the tool %q is not available; use --tool=memcheck, or Valgrind itself", tool)
	}
	for _, w := range words {
		if err := s.apply(w.text); err != nil && w.origin != "" {
			return nil, fmt.Errorf("%s: %w", w.origin, err)
		} else if err != nil {
			return nil, err
		}
		if s.Help || s.Version {
			return s, nil
		}
	}
	return s, s.complete()
}

func splitCommandLine(args []string) (given, argv []string) {
	for i, arg := range args {
		if arg == "--" {
			return args[:i], args[i+1:]
		}
		if !strings.HasPrefix(arg, "-") {
			return args[:i], args[i:]
		}
	}
	return args, nil
}

func wordsOf(texts []string, origin string) []word {
	return lists.Map(texts, func(text string) word { return word{text, origin} })
}

func chosenTool(words []word) string {
	tool := toolName
	for _, w := range words {
		if name, ok := strings.CutPrefix(w.text, "--tool="); ok {
			tool = name
		}
	}
	return tool
}

// ownVariables reads the options that Valgrind does not have from their variables, which take 1 and 0 as well.
func (s *Settings) ownVariables() (words []word) {
	for _, name := range []string{"leaks-only", "fd-errors"} {
		variable := options.Flag{Name: name}.Variable()
		value := s.getenv(variable)
		if on, err := strconv.ParseBool(value); err == nil {
			value = map[bool]string{true: "yes", false: "no"}[on]
		}
		if value != "" {
			words = append(words, word{"--" + name + "=" + value, variable})
		}
	}
	return words
}

func (s *Settings) defaultOptions() []word {
	variable := wordsOf(strings.Fields(s.getenv("VALGRIND_OPTS")), "VALGRIND_OPTS")
	home := s.getenv("HOME")
	if home == "" {
		return append(variable, s.readRC("./"+rcName)...)
	}
	words := append(s.readRC(filepath.Join(home, rcName)), variable...)
	if sameFile(home, ".") {
		return words
	}
	return append(words, s.readRC("./"+rcName)...)
}

func sameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

// readRC refuses a file that somebody else could have written, since an option can name a file to overwrite.
func (s *Settings) readRC(path string) []word {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Mode()&0o002 != 0 ||
		int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		s.notes = append(s.notes, path+" was not read; it must be a regular file of yours that is not writable by everybody")
		return nil
	}
	data, err := io.ReadAll(file)
	if err != nil {
		s.notes = append(s.notes, fmt.Sprintf("%s was not read: %v", path, err))
		return nil
	}
	return wordsOf(strings.Fields(string(data)), path)
}

// complete checks and derives what depends on more than one option.
func (s *Settings) complete() (err error) {
	switch {
	case len(s.Argv) == 0:
		return errors.New("no program to run; give one, as in `memtrack-valgrind --leak-check=full ./app`")
	case s.xml && s.xmlLog == destination{descriptor: nowhere}:
		return errors.New("--xml=yes has nowhere to write; add --xml-file=PATH or --xml-fd=N")
	case s.xml:
		s.output.LeakCheck = valgrind.LeakCheckFull
	}
	s.output.Quiet = s.verbosity < 1
	s.output.ListErrors = s.output.ListErrors || s.verbosity > 1
	s.noteIgnored()
	// Valgrind's rules decide what fails, so the collector gets fail-on=none. That also keeps LeakSanitizer's checks
	// from ending the program.
	flags := []options.Setting{{Name: "show", Value: "all"}, {Name: "fail-on", Value: "none"}}
	for _, path := range s.suppressions {
		flags = append(flags, options.Setting{Name: "suppressions", Value: path})
	}
	s.Tracking, err = options.Load(func(name string) string {
		if name == "MEMTRACK_ONLY" || name == "MEMTRACK_SKIP" {
			return s.getenv(name)
		}
		return ""
	}, flags)
	if err == nil {
		s.chooseChecks()
	}
	return err
}
