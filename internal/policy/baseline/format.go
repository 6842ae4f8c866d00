package baseline

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"memtrack/internal/base/lines"
)

const (
	magic   = "memtrack-baseline"
	version = "1"
	// noFile and codeMark are words of an "at" line.
	noFile   = "-"
	codeMark = "|"

	defaultPreamble = "# Known leaks, which memtrack's --baseline accepts. Delete an entry when its leak is fixed."
)

// Format returns the text of the baseline's file. Equal baselines give equal text.
func (b *Baseline) Format() []byte {
	out := append(slices.Clone(b.preamble), magic+" "+version)
	for _, e := range b.entries {
		out = append(append(out, ""), e.comments...)
		out = append(out, "leak "+e.fingerprint()+" "+severityWords[e.severity])
		for _, p := range e.places {
			out = append(out, "  at "+p.String())
		}
		for _, program := range slices.Sorted(maps.Keys(e.blocks)) {
			out = append(out, fmt.Sprintf("  blocks %d in %s", e.blocks[program], quote(program)))
		}
	}
	if len(b.trailer) > 0 {
		out = append(append(out, ""), b.trailer...)
	}
	return []byte(strings.Join(out, "\n") + "\n")
}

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
