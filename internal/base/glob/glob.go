// Package glob matches whole strings against patterns in which * also matches a slash.
// A match costs at most the product of the two lengths.
package glob

import (
	"strings"
	"unicode/utf8"
)

// Match takes the shell's syntax: *, ?, [a-z], [!a-z], and a backslash that quotes the next character.
// A bracket that is never closed stands for itself.
func Match(pattern, text string) bool { return match(pattern, text, shellStep) }

// MatchPlain knows only * and ?, as Valgrind's suppressions do.
func MatchPlain(pattern, text string) bool { return match(pattern, text, plainStep) }

// Special holds the characters that have a meaning to [Match].
const Special = `*?[\`

// Quote returns the pattern for [Match] that matches only this text.
func Quote(text string) string {
	var pattern strings.Builder
	for i := range len(text) {
		if strings.IndexByte(Special, text[i]) >= 0 {
			pattern.WriteByte('\\')
		}
		pattern.WriteByte(text[i])
	}
	return pattern.String()
}

// A step matches the start of pattern, which is not a star, against the start of text. Neither is empty.
type step func(pattern, text string) (patternUsed, textUsed int, ok bool)

func match(pattern, text string, next step) bool {
	// On a mismatch, only the latest star needs to take more text, since it can take whatever an earlier one could.
	var afterStar, afterTaken string
	starred := false
	for text != "" {
		if rest, ok := strings.CutPrefix(pattern, "*"); ok {
			pattern = rest
			afterStar, afterTaken, starred = rest, text, true
			continue
		}
		if pattern != "" {
			if p, t, ok := next(pattern, text); ok {
				pattern, text = pattern[p:], text[t:]
				continue
			}
		}
		if !starred {
			return false
		}
		_, size := utf8.DecodeRuneInString(afterTaken)
		afterTaken = afterTaken[size:]
		pattern, text = afterStar, afterTaken
	}
	return strings.TrimLeft(pattern, "*") == ""
}

func plainStep(pattern, text string) (int, int, bool) {
	if pattern[0] == '?' {
		_, size := utf8.DecodeRuneInString(text)
		return 1, size, true
	}
	return 1, 1, pattern[0] == text[0]
}

func shellStep(pattern, text string) (int, int, bool) {
	if pattern[0] == '\\' && len(pattern) > 1 {
		return 2, 1, pattern[1] == text[0]
	}
	if members, negated, used := class(pattern); used > 0 {
		r, size := utf8.DecodeRuneInString(text)
		return used, size, contains([]rune(members), r) != negated
	}
	return plainStep(pattern, text)
}

// class reads a bracket expression. used is 0 if the pattern does not start with one.
func class(pattern string) (members string, negated bool, used int) {
	rest, ok := strings.CutPrefix(pattern, "[")
	if !ok || rest == "" {
		return "", false, 0
	}
	negated = rest[0] == '!' || rest[0] == '^'
	if negated {
		rest = rest[1:]
	}
	// A closing bracket that comes first is a member.
	for end := 1; end < len(rest); end++ {
		if rest[end] == ']' {
			return rest[:end], negated, len(pattern) - len(rest) + end + 1
		}
	}
	return "", false, 0
}

func contains(members []rune, r rune) bool {
	for i := 0; i < len(members); i++ {
		low, high := members[i], members[i]
		if i+2 < len(members) && members[i+1] == '-' {
			i += 2
			high = members[i]
		}
		if low <= r && r <= high {
			return true
		}
	}
	return false
}
