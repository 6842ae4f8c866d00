package baseline

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"memtrack/internal/base/lines"
	"memtrack/internal/model/fingerprint"
)

const repair = "restore the entry, or delete it and run --write-baseline"

// Parse reads the contents of a baseline's file, which may be empty. An error starts with file:line.
func Parse(file string, data []byte) (*Baseline, error) {
	p := parser{file: file}
	for _, line := range lines.SplitWithComments(data) {
		if err := p.read(line); err != nil {
			return nil, err
		}
	}
	if err := p.finishEntry(); err != nil {
		return nil, err
	}
	if p.versioned {
		p.baseline.trailer = p.comments
	} else {
		p.baseline.preamble = p.comments
	}
	p.baseline.normalise()
	return &p.baseline, nil
}

type parser struct {
	file      string
	baseline  Baseline
	versioned bool
	// comments holds the comment lines that will belong to the next line that is not a comment.
	comments []string
	// open is the entry being read, and heading its "leak" line.
	open    *entry
	heading lines.Line
}

func (p *parser) read(line lines.Line) error {
	if line.IsComment() {
		p.comments = append(p.comments, line.Text)
		return nil
	}
	words := strings.Fields(line.Text)
	var err error
	switch first := words[0]; {
	case slices.Contains([]string{"<<<<<<<", "|||||||", "=======", ">>>>>>>"}, first):
		err = errors.New("this is a merge conflict; keep the whole entries of both sides, and delete the markers")
	case first == magic:
		err = p.readVersion(words[1:])
	case !p.versioned:
		err = fmt.Errorf("this is not a baseline, which starts with %q; name a file that --write-baseline wrote",
			magic+" "+version)
	case first == "leak":
		if err := p.finishEntry(); err != nil {
			return err
		}
		p.heading = line
		err = p.startEntry(words[1:])
	case first == "at" && p.open != nil:
		err = p.open.readPlace(words[1:])
	case first == "blocks" && p.open != nil:
		err = p.open.readBlocks(words[1:])
	default:
		err = fmt.Errorf("%.60q is no part of an entry; delete the line, or start it with # to make it a comment",
			line.Text)
	}
	if err != nil {
		return line.Errorf(p.file, "%v", err)
	}
	if p.open != nil {
		p.open.comments, p.comments = append(p.open.comments, p.comments...), nil
	}
	return nil
}

// readVersion accepts the version line more than once, so that files can be joined with cat.
func (p *parser) readVersion(words []string) error {
	if found := strings.Join(words, " "); found != version {
		return fmt.Errorf("this baseline has version %.20q, and this memtrack reads version %s; upgrade memtrack",
			found, version)
	}
	if !p.versioned {
		p.versioned = true
		p.baseline.preamble, p.comments = p.comments, nil
	}
	p.comments = slices.DeleteFunc(p.comments, func(comment string) bool { return comment == defaultPreamble })
	return nil
}

func (p *parser) startEntry(words []string) error {
	if len(words) != 2 || !slices.Contains(severityWords, words[1]) {
		return fmt.Errorf("expected leak, a fingerprint and one of %s; %s", strings.Join(severityWords, ", "), repair)
	}
	p.open = &entry{severity: severity(slices.Index(severityWords, words[1])), blocks: make(map[string]uint64)}
	return nil
}

// finishEntry adds the open entry. It refuses one with missing lines, which would otherwise accept some other leak.
func (p *parser) finishEntry() error {
	switch {
	case p.open == nil:
		return nil
	case len(p.open.places) > fingerprint.Depth || p.open.fingerprint() != strings.Fields(p.heading.Text)[1]:
		return p.heading.Errorf(p.file, "the fingerprint is not that of the functions below it; %s", repair)
	case len(p.open.blocks) == 0:
		return p.heading.Errorf(p.file, "this entry has no blocks line; %s", repair)
	}
	p.baseline.entries = append(p.baseline.entries, p.open)
	return nil
}

func (e *entry) readPlace(words []string) error {
	p, ok := parsePlace(words)
	if !ok {
		return fmt.Errorf("expected at, a function, a file, and then line=N, offset=0xN or %s and a statement; %s",
			codeMark, repair)
	}
	e.places = append(e.places, p)
	return nil
}

func parsePlace(words []string) (p place, ok bool) {
	if len(words) < 3 {
		return p, false
	}
	p.function, ok = unquote(words[0])
	if ok && words[1] != noFile {
		p.file, ok = unquote(words[1])
	}
	name, value, _ := strings.Cut(words[2], "=")
	rest := words[3:]
	switch {
	case name == "line" && len(rest) == 0:
		p.line = positive(value)
		return p, ok && p.line > 0
	case name == "offset" && len(rest) == 0:
		return p, p.offset.UnmarshalText([]byte(value)) == nil && ok
	case name == "copy" && len(rest) > 0 && rest[0] == codeMark:
		nth, copies, _ := strings.Cut(value, "/")
		p.nth, p.copies, p.code = positive(nth), positive(copies), strings.Join(rest[1:], " ")
	case words[2] == codeMark:
		p.nth, p.copies, p.code = 1, 1, strings.Join(rest, " ")
	}
	return p, ok && p.code != "" && 0 < p.nth && p.nth <= p.copies
}

func (e *entry) readBlocks(words []string) error {
	if len(words) == 3 && words[1] == "in" {
		blocks, err := strconv.ParseUint(words[0], 10, 64)
		if program, ok := unquote(words[2]); ok && err == nil {
			e.blocks[program] = max(e.blocks[program], blocks)
			return nil
		}
	}
	return fmt.Errorf("expected blocks, a number, in and a program; %s", repair)
}

// positive parses a positive number, and returns 0 for any other text.
func positive(text string) int {
	if number, err := strconv.Atoi(text); err == nil && number > 0 {
		return number
	}
	return 0
}

func unquote(word string) (string, bool) {
	if word[0] != '"' {
		return word, true
	}
	text, err := strconv.Unquote(word)
	return text, err == nil
}
