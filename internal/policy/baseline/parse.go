package baseline

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"memtrack/internal/base/lines"
	"memtrack/internal/base/lists"
	"memtrack/internal/model"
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
	if err := p.finishEntry(""); err != nil {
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
	// open is the entry being read, heading its "leak" line, and tag the word that its other lines start with.
	open    *entry
	heading lines.Line
	tag     string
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
			magic+" "+strconv.Itoa(version))
	case first == leakWord, first == defectWord:
		if err := p.finishEntry(words[len(words)-1]); err != nil {
			return err
		}
		p.heading = line
		err = p.startEntry(first, words[1:])
	case p.open != nil && p.open.ending == version1 && (first == "at" || first == "blocks"):
		err = p.open.readLine(first, words[1:])
	case first == p.tag && len(words) > 1:
		err = p.open.readLine(words[1], words[2:])
	case isTag(first) && len(words) > 1:
		err = fmt.Errorf("this line belongs to the entry %s, and is not below its leak line; %s", first, repair)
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
	found := strings.Join(words, " ")
	switch number := positive(found); {
	case number == 0:
		return fmt.Errorf("%.20q is no version of a baseline; restore the line \"%s %d\"", found, magic, version)
	case number > version:
		return fmt.Errorf("this baseline has version %d, and this memtrack reads up to version %d; upgrade memtrack",
			number, version)
	}
	if !p.versioned {
		p.versioned = true
		p.baseline.preamble, p.comments = p.comments, nil
	}
	p.comments = slices.DeleteFunc(p.comments, func(comment string) bool { return comment == defaultPreamble })
	return nil
}

// startEntry reads a heading. One without a tag starts an entry of version 1, which a file of any version may hold.
func (p *parser) startEntry(first string, words []string) error {
	p.open, p.tag = &entry{blocks: make(map[string]uint64)}, ""
	kinds := lists.Strings(model.Kinds())
	if first == defectWord {
		kinds = lists.Strings(model.DefectKinds())
	}
	switch {
	case len(words) == 3 && isTag(words[2]) && slices.Contains(kinds, words[1]) && isHex(words[0], fingerprintDigits):
		p.tag = words[2]
		if first == defectWord {
			p.open.defect = model.DefectKind(words[1])
		}
	case first == leakWord && len(words) == 2 &&
		(words[1] == lostInVersion1 || slices.Contains(kinds[indirect+1:], words[1])):
		p.open.ending = version1
	default:
		return fmt.Errorf("expected %s, a fingerprint, one of %s, and a tag; %s", first, strings.Join(kinds, ", "), repair)
	}
	p.open.fingerprint, p.open.severity = words[0], severityOf(model.Kind(words[1]))
	return nil
}

const fingerprintDigits, tagDigits = 16, 6

func isTag(word string) bool { return isHex(word, tagDigits) }

func isHex(word string, digits int) bool {
	return len(word) == digits && strings.Trim(word, "0123456789abcdef") == ""
}

// finishEntry adds the open entry. It refuses one with missing lines, which would otherwise accept some other leak.
// nextTag is that of the heading that follows: a merge can leave both branches' headings above one entry.
func (p *parser) finishEntry(nextTag string) error {
	e := p.open
	switch {
	case e == nil:
		return nil
	case p.tag != "" && p.tag == nextTag && len(e.places)+len(e.blocks) == 0:
		p.comments = append(e.comments, p.comments...)
		return nil
	case e.ending == version1 &&
		(len(e.places) > fingerprint.Depth || e.fingerprint != fingerprint.Of(functions(e.places))):
		return p.heading.Errorf(p.file, "the fingerprint is not that of the functions below it; %s", repair)
	case len(e.blocks) == 0:
		return p.heading.Errorf(p.file, "this entry has no %s line; %s", e.countWord(), repair)
	case len(e.places) == 0 && e.fingerprint != fingerprint.Of(nil) &&
		e.fingerprint != fingerprint.OfDefect(e.defect, fingerprint.Of(nil)):
		return p.heading.Errorf(p.file, "this entry has no at line; %s", repair)
	case len(e.callers) > 0 && e.ending != dropped:
		return p.heading.Errorf(p.file, "this entry has from lines and no dropped line; %s", repair)
	}
	p.baseline.entries = append(p.baseline.entries, e)
	return nil
}

// readLine reads a line below an entry's heading.
func (e *entry) readLine(verb string, words []string) error {
	switch {
	case verb == "at" && (e.ending == whole || e.ending == version1):
		return e.readPlace(words)
	case verb == "dropped" && e.ending != cut:
		return e.readDropped(words)
	case verb == "cut" && e.ending != dropped && len(words) == 0:
		e.ending = cut
		return nil
	case verb == injectedWord && len(words) == 0:
		e.injected = true
		return nil
	case verb == "from":
		return e.readCallers(words)
	case verb == "lost":
		return e.readLoss(words)
	case verb == e.countWord():
		return e.readBlocks(words)
	}
	return fmt.Errorf("expected at lines, and then dropped, cut, from, lost, injected or %s; %s", e.countWord(), repair)
}

func (e *entry) readDropped(words []string) error {
	if len(words) == 3 && words[0] == "in" && len(e.places) > 0 {
		number, isNamed := strings.CutPrefix(words[2], "exits=")
		exits, err := strconv.Atoi(number)
		function, ok := unquote(words[1])
		if ok && isNamed && err == nil && exits >= 0 && function == e.places[len(e.places)-1].function {
			e.ending, e.exits = dropped, max(e.exits, exits)
			return nil
		}
	}
	return fmt.Errorf("expected dropped in, the function of the last at line, and exits=N; %s", repair)
}

func (e *entry) readCallers(words []string) error {
	var names []string
	ok := len(words)%2 == 1
	for i := 0; i < len(words) && ok; i += 2 {
		name, isName := unquote(words[i])
		names, ok = append(names, name), isName && (i == 0 || words[i-1] == callerMark)
	}
	if !ok {
		return fmt.Errorf("expected from, and functions with %s between them; %s", callerMark, repair)
	}
	e.callers = append(e.callers, names)
	return nil
}

func (e *entry) readLoss(words []string) error {
	ways := lists.Strings([]model.How{model.Overwritten, model.HolderFreed, model.OutOfScope, model.Discarded})
	if len(words) > 2 && slices.Contains(ways, words[0]) && words[1] == "in" {
		if p, ok := parsePlace(words[2:]); ok {
			e.losses = append(e.losses, loss{model.How(words[0]), p})
			return nil
		}
	}
	return fmt.Errorf("expected lost, one of %s, in and a place; %s", strings.Join(ways, ", "), repair)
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
	return fmt.Errorf("expected %s, a number, in and a program; %s", e.countWord(), repair)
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
