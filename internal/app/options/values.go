package options

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"memtrack/internal/base/lists"
	"memtrack/internal/model"
	"memtrack/internal/tracee/inject"
)

const (
	abandonedWord = "abandoned"
	allWord       = "all"
	noneWord      = "none"
	growthWord    = model.FailOnGrowth
	// maxSample keeps the sampler's exponential draws far from overflow.
	maxSample = 1 << 40
)

// ParseSize reads a number of bytes, such as 4096, 512K, 512KiB, 1m or 1.5G. Every unit is a power of 1024.
func ParseSize(text string) (uint64, error) {
	trimmed := strings.TrimSpace(text)
	unit := strings.TrimLeft(trimmed, "0123456789.")
	number := trimmed[:len(trimmed)-len(unit)]
	shift, known := unitShift(strings.ToLower(strings.TrimSpace(unit)))
	size, err := strconv.ParseFloat(number, 64)
	if !known || err != nil || shift == 0 && strings.Contains(number, ".") {
		return 0, fmt.Errorf("%q is not a size; write bytes, or use K, M, G or T, as in 4096 or 512K", text)
	}
	if whole, err := strconv.ParseUint(number, 10, 64); err == nil && whole <= math.MaxUint64>>shift {
		return whole << shift, nil
	}
	size = math.Round(math.Ldexp(size, shift))
	if size >= math.MaxUint64 {
		return 0, fmt.Errorf("size %q does not fit in 64 bits; use a smaller one", text)
	}
	return uint64(size), nil
}

func unitShift(unit string) (shift int, known bool) {
	for i, prefix := range []string{"k", "m", "g", "t"} {
		if unit == prefix || unit == prefix+"b" || unit == prefix+"ib" {
			return 10 * (i + 1), true
		}
	}
	return 0, unit == "" || unit == "b"
}

func parseSample(text string) (uint64, error) {
	size, err := ParseSize(text)
	if err == nil && (size < 1 || size > maxSample) {
		err = fmt.Errorf("%q is out of range; use 1, which records every allocation, up to 1T", text)
	}
	return size, err
}

// parseWords reads kinds of leak, and some other words beside them. The kinds come in the model's order, and are empty
// for none. If there are only other words, kinds is nil and the default ones stay in force, because asking for one more
// check must not turn the rest off.
func parseWords(text string, others []string) (kinds []model.Kind, named []string, err error) {
	known := lists.Strings(model.Kinds())
	var listed []string
	for word := range strings.SplitSeq(strings.ToLower(text), ",") {
		word = strings.TrimSpace(word)
		switch {
		case slices.Contains(others, word):
			named = append(named, word)
		case word == allWord, word == noneWord, slices.Contains(known, word):
			listed = append(listed, word)
		default:
			return nil, nil, fmt.Errorf("%q is not a kind of leak; use %s, all or none; or add %s",
				word, strings.Join(known, ", "), strings.Join(others, ", "))
		}
	}
	switch {
	case listed == nil:
		return nil, named, nil
	case len(listed) > 1 && slices.Contains(listed, noneWord):
		return nil, nil, fmt.Errorf("%q has none beside other words; use none alone, or leave it out", text)
	}
	return slices.DeleteFunc(model.Kinds(), func(kind model.Kind) bool {
		return !slices.Contains(listed, string(kind)) && !slices.Contains(listed, allWord)
	}), named, nil
}

func checksAmong(words []string) (checks []model.Check) {
	for _, check := range model.Checks() {
		if slices.Contains(words, string(check)) {
			checks = append(checks, check)
		}
	}
	return checks
}

func (o *Options) setFailOn(text string) error {
	kinds, named, err := parseWords(text, append(lists.Strings(model.Checks()), growthWord))
	o.FailOn, o.FailOnChecks, o.FailOnGrowth = kinds, checksAmong(named), slices.Contains(named, growthWord)
	return err
}

func (o *Options) setShow(text string) error {
	kinds, named, err := parseWords(text, append(lists.Strings(model.Checks()), abandonedWord))
	o.Show, o.ShowChecks, o.ShowAbandoned = kinds, checksAmong(named), slices.Contains(named, abandonedWord)
	return err
}

func parseText(text string) (string, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return "", errors.New("it needs a value")
	}
	return text, nil
}

// parseCount also accepts the commas with which reports print numbers.
func parseCount(text string) (uint64, error) {
	return parseNumber(strings.ReplaceAll(text, ",", ""), 0, math.MaxUint64, "a count; use a whole number, as in 10000")
}

func parsePercent(text string) (float64, error) {
	percent, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(text), "%")), 64)
	if err != nil || !(percent >= 0) || math.IsInf(percent, 0) {
		return 0, fmt.Errorf("%q is not a percentage; write it as 10, 2.5 or 10%%", text)
	}
	return percent, nil
}

func parseBreakpoint(text string) (Breakpoint, error) {
	var thread uint64
	var threadErr error
	ordinal := text
	if before, after, selected := strings.Cut(text, ":"); selected {
		ordinal = after
		thread, threadErr = parseNumber(before, 1, math.MaxUint32, "")
	}
	number, err := parseCount(ordinal)
	if err != nil || threadErr != nil || number == 0 {
		return Breakpoint{}, fmt.Errorf("%q is not an allocation; "+
			"write 12 for the twelfth of any thread, or 2:12 for that of thread 2", text)
	}
	return Breakpoint{uint32(thread), number}, nil
}

func parseFailure(text string) (inject.Target, error) {
	digits, isStack := strings.CutPrefix(strings.TrimSpace(text), "@")
	if !isStack {
		at, err := parseBreakpoint(text)
		// A comma may only group digits, as reports do.
		for _, group := range strings.Split(digits, ",")[1:] {
			if err == nil && len(group) != 3 {
				err = fmt.Errorf("%q is not an allocation; only one can be made to fail", text)
			}
		}
		return inject.Target{Thread: at.Thread, Ordinal: at.Ordinal}, err
	}
	id, err := strconv.ParseUint(digits, 16, 64)
	if err != nil || len(digits) != 16 || id == 0 {
		return inject.Target{}, fmt.Errorf("%q is not a stack; copy the @ and all 16 digits from a sweep's report", text)
	}
	return inject.Target{Stack: inject.StackID(id)}, nil
}

func parseJobs(text string) (int, error) {
	const maxJobs = 256
	jobs, err := parseNumber(text, 1, maxJobs, fmt.Sprint("a number of jobs; use 1 to ", maxJobs))
	return int(jobs), err
}

func parseRuns(text string) (int, error) {
	runs, err := parseNumber(strings.ReplaceAll(text, ",", ""), 1, math.MaxInt, "a number of runs; use 1 or more")
	return int(runs), err
}

// parseLimit refuses 0, which could mean no time or no limit.
func parseLimit(text string) (time.Duration, error) {
	limit, err := parseDuration(text)
	if err == nil && limit == 0 {
		err = fmt.Errorf("%q leaves no time; give more, or leave the limit out", text)
	}
	return limit, err
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "", "1", "true", "yes", "on": // A boolean flag with no value is on.
		return true, nil
	case "0", "false", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither on nor off; use 1 or 0", text)
}

func parseNumber(text string, low, high uint64, wanted string) (uint64, error) {
	number, err := strconv.ParseUint(strings.TrimSpace(text), 10, 64)
	if err != nil || number < low || number > high {
		return 0, fmt.Errorf("%q is not %s", text, wanted)
	}
	return number, nil
}

func parseMaxEntries(text string) (int, error) {
	if strings.EqualFold(strings.TrimSpace(text), allWord) {
		return AllEntries, nil
	}
	count, err := parseNumber(text, 1, math.MaxInt, "a number of entries; use 1 or more, or all")
	return int(count), err
}

func parseExitCode(text string) (*int, error) {
	code, err := parseNumber(text, 0, math.MaxUint8, "an exit status; use 0 to 255")
	return new(int(code)), err
}

func parseSeed(text string) (uint64, error) {
	return parseNumber(text, 0, math.MaxUint64, "a seed; use a whole number, or 0 for a random one")
}

func parseUID(text string) (uint32, error) {
	uid, err := parseNumber(text, 0, math.MaxUint32-1, "a user id; use the number that `id -u USER` prints")
	return uint32(uid), err
}

// parseDuration takes a bare number as seconds, as timeout(1) does.
func parseDuration(text string) (time.Duration, error) {
	spelled := strings.TrimSpace(text)
	if strings.Trim(spelled, "0123456789.") == "" {
		spelled += "s"
	}
	duration, err := time.ParseDuration(spelled)
	if err != nil || duration < 0 {
		return 0, fmt.Errorf("%q is not a duration; write it as 10s, 500ms or 2m", text)
	}
	return duration, nil
}
