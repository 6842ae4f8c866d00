package baseline

import (
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strconv"
	"strings"

	"memtrack/internal/base/lines"
	"memtrack/internal/base/lists"
)

const (
	magic = "memtrack-baseline"
	// version is the one that is written. All earlier ones are read.
	version = 2
	// leakWord and defectWord start an entry.
	leakWord, defectWord = "leak", "finding"
	// injectedWord is the line that marks an entry of an error path.
	injectedWord = "injected"
	// noFile and codeMark are words of a place, and callerMark separates the names of a "from" line.
	noFile     = "-"
	codeMark   = "|"
	callerMark = "<"
	// lostInVersion1 is the kind of an entry of version 1 that stands for definite and indirect leaks.
	lostInVersion1 = "lost"

	defaultPreamble = "# Known leaks, which memtrack's --baseline accepts. Delete an entry when its leak is fixed."
)

// Format returns the text of the baseline's file. Equal baselines give equal text.
func (b *Baseline) Format() []byte {
	out := append(slices.Clone(b.preamble), magic+" "+strconv.Itoa(version))
	for _, e := range b.entries {
		out = append(append(out, ""), e.comments...)
		heading, indent := leakWord+" "+e.fingerprint+" "+e.kind(), "  "
		if e.defect != "" {
			heading = defectWord + " " + e.fingerprint + " " + string(e.defect)
		}
		if e.ending != version1 {
			heading, indent = heading+" "+e.tag(), indent+e.tag()+" "
		}
		out = append(out, heading)
		for _, line := range e.lines() {
			out = append(out, indent+line)
		}
	}
	if len(b.trailer) > 0 {
		out = append(append(out, ""), b.trailer...)
	}
	return []byte(strings.Join(out, "\n") + "\n")
}

func (e *entry) kind() string {
	if e.ending == version1 && e.severity == definite {
		return lostInVersion1
	}
	return e.severity.String()
}

// tag is on every line of an entry, so that no two entries have a line in common. When two branches add entries at the
// same spot, git would otherwise keep one copy of their common lines, and leave pieces of both in the conflict.
func (e *entry) tag() string { return fmt.Sprintf("%06x", crc32.ChecksumIEEE([]byte(e.identity()))>>8) }

// lines returns the lines below an entry's heading.
func (e *entry) lines() []string {
	out := lists.Map(e.places, func(p place) string { return "at " + p.String() })
	switch e.ending {
	case dropped:
		out = append(out, fmt.Sprintf("dropped in %s exits=%d", quote(e.places[len(e.places)-1].function), e.exits))
	case cut:
		out = append(out, "cut")
	}
	for _, names := range e.callers {
		out = append(out, "from "+strings.Join(lists.Map(names, quote), " "+callerMark+" "))
	}
	for _, l := range e.losses {
		out = append(out, "lost "+l.String())
	}
	if e.injected {
		out = append(out, injectedWord)
	}
	for _, program := range slices.Sorted(maps.Keys(e.blocks)) {
		out = append(out, fmt.Sprintf("%s %d in %s", e.countWord(), e.blocks[program], quote(program)))
	}
	return out
}

// countWord starts the lines that say how many of them a program had.
func (e *entry) countWord() string {
	if e.defect != "" {
		return "count"
	}
	return "blocks"
}

func (l loss) String() string { return string(l.how) + " in " + l.place.String() }

func (p place) String() string {
	text := quote(p.function) + " " + noFile
	if p.file != "" {
		text = quote(p.function) + " " + quote(p.file)
	}
	switch {
	case p.code != "" && p.copies > 1:
		return fmt.Sprintf("%s copy=%d/%d %s %s", text, p.nth, p.copies, codeMark, p.code)
	case p.code != "":
		return text + " " + codeMark + " " + p.code
	case p.line > 0:
		return text + " line=" + strconv.Itoa(p.line)
	}
	return text + " offset=" + p.offset.String()
}

// quote turns any text into one word without spaces, so that a tool that reformats white space cannot change it.
func quote(text string) string {
	if text != "" && text != noFile && text[0] != '"' && !strings.Contains(text, " ") && lines.Printable(text) == text {
		return text
	}
	return strings.ReplaceAll(strconv.Quote(text), " ", `\x20`)
}
