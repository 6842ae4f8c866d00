package view

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"memtrack/internal/base/lists"
	"memtrack/internal/base/units"
	"memtrack/internal/model"
	"memtrack/internal/report/words"
)

// LossPhrase says how a leak's placed loss came about, as in "lost when retitle overwrote playlist->title".
func LossPhrase(leak *model.Leak) string {
	loss := leak.LostAt
	function, holder := words.Label(loss.Stack[loss.Blamed(nil)]), loss.Holder
	switch loss.How {
	case model.Overwritten:
		return "lost when " + function + " overwrote " + either(holder, "%s", "its last pointer")
	case model.HolderFreed:
		return "lost when " + function + " freed the memory that held it" + either(holder, " in %s", "")
	case model.OutOfScope:
		return "lost when " + either(holder, "%s", "its last pointer") + " went out of scope in " + function
	case model.Discarded:
		return "lost when " + function + " did not store the result of " + cmp.Or(holder, discardedCall(leak), "a call")
	}
	return "lost in " + function
}

// discardedCall names the function whose result was not stored, if that call is the one that allocated the block.
func discardedCall(leak *model.Leak) string {
	place := Marked(leak)
	at := slices.IndexFunc(leak.Stack, func(f model.Frame) bool {
		return f.Address == place.Address && f.LineKey() == place.LineKey()
	})
	if at < 1 {
		return ""
	}
	return words.Label(leak.Stack[at-1])
}

// Remedy says what to do about a placed loss, as in "free playlist->title before playlist.c:17 overwrites it".
func Remedy(loss *model.Loss) string {
	where := Where(loss.Stack[loss.Blamed(nil)])
	if counted := loss.References; counted != nil && counted.Left > 0 {
		return releaseRemedy(counted)
	}
	what := "free " + either(loss.Holder, "%s", "the block")
	switch loss.How {
	case model.Overwritten:
		return what + " before " + where + " overwrites the pointer"
	case model.OutOfScope:
		return what + " before " + where + ", or hand it to an owner"
	case model.Discarded:
		return "keep the result of " + cmp.Or(loss.Holder, "the call") + " at " + where + ", and free it"
	}
	return what + " before " + where
}

// releaseRemedy points at where references were taken. The last holder to go has usually released its own.
func releaseRemedy(counted *model.References) string {
	var places []string
	for _, change := range counted.Changes {
		if frames := fromOwn(change.Stack); change.To > change.From && change.From > 0 && len(frames) > 0 {
			places = append(places, Where(taker(frames)))
		}
	}
	taken := either(strings.Join(lists.Distinct(places), ", "), ", and others were taken at %s", "")
	return "release " + units.Plural(uint64(counted.Left), "more reference") + "; one came with the new block" + taken
}

// taker returns the frame that took a reference. The function that stores the count is the same for all its callers,
// and so are the helpers in a header.
func taker(frames []model.Frame) model.Frame {
	for _, frame := range frames[1:] {
		if !strings.HasPrefix(filepath.Ext(frame.File), ".h") {
			return frame
		}
	}
	return frames[len(frames)-1]
}

// fromOwn returns a stack from the user's innermost frame on, or all of it if they have none.
func fromOwn(stack []model.Frame) []model.Frame {
	return stack[max(0, slices.IndexFunc(stack, func(f model.Frame) bool { return f.Own })):]
}

// either formats some text, such as a holder's name, or returns the words that stand in for it if it is empty.
func either(text, format, otherwise string) string {
	if text == "" {
		return otherwise
	}
	return fmt.Sprintf(format, text)
}

// Where names a frame in a sentence: by its file and line, or else by its function.
func Where(frame model.Frame) string {
	if frame.HasLine() {
		return words.Place(frame, filepath.Base)
	}
	return words.Label(frame)
}

// CountLeft gives "its reference count (refs) was left at 1".
func CountLeft(counted *model.References) string {
	return fmt.Sprintf("its reference count%s was left at %d", either(counted.Member, " (%s)", ""), counted.Left)
}

// ReferenceLines tells what became of a block's reference count. It returns nothing if the loss has no such count.
func ReferenceLines(loss *model.Loss) (lines []string) {
	if loss == nil || loss.References == nil {
		return nil
	}
	counted := loss.References
	title := CountLeft(counted)
	if len(counted.Changes) > 0 {
		title += "; the last changes, oldest first:"
	}
	lines = append(lines, title)
	for _, change := range counted.Changes {
		// The store is usually in a function such as json_incref, so its callers are what tell the changes apart.
		const maxFrames = 3
		frames := fromOwn(change.Stack)
		origin := words.OriginName(frames[:min(len(frames), maxFrames)], "")
		lines = append(lines, fmt.Sprintf("  %d -> %d  %s", change.From, change.To, origin))
	}
	return lines
}

// UnknownPlace says why a loss is not placed, for the formats in which each leak is read alone.
func UnknownPlace(loss *model.Loss) string {
	return "Where it was lost is not known" + either(loss.Reason, ": %s", "")
}

// An Unplaced is the entries that --explain could not place for one reason.
type Unplaced struct {
	Reason string
	// Indexes are the entries' positions in their list.
	Indexes []int
}

// ByReason returns each reason why --explain could not place some of the entries.
func ByReason(entries []*Entry) (groups []Unplaced) {
	positions := map[string]int{}
	for i, e := range entries {
		if e.LostAt == nil || e.LostAt.IsPlaced() {
			continue
		}
		reason := either(e.LostAt.Reason, "%s", "no reason was given")
		if _, known := positions[reason]; !known {
			positions[reason], groups = len(groups), append(groups, Unplaced{Reason: reason})
		}
		group := &groups[positions[reason]]
		group.Indexes = append(group.Indexes, i)
	}
	return groups
}

// Unexplained is [ByReason] in lines such as "2 leaks: the program did not allocate the block again".
func Unexplained(entries []*Entry) []string {
	return lists.Map(ByReason(entries), func(u Unplaced) string {
		return units.Plural(len(u.Indexes), "leak") + ": " + u.Reason
	})
}

// ExplainCommand names what shows where the run's leaks were lost: "collect run --explain".
func (s *Summary) ExplainCommand() string {
	if s.Run.Sweep != nil {
		return "collect sweep --explain"
	}
	return "collect run --explain"
}

// CouldExplain reports whether running the command again with --explain would tell more about a run's leaks.
func (s *Summary) CouldExplain(o Options) bool {
	if o.NoRerun || s.Run.Sampled() {
		return false
	}
	// Under --explain, every leak that it tries has a LostAt, even if the place was not found.
	if slices.ContainsFunc(s.Run.Leaks, func(leak model.Leak) bool { return leak.LostAt != nil }) {
		return false
	}
	return s.hasLeak(func(leak *model.Leak) bool {
		process := s.Processes[leak.Process]
		return leak.Gating && leak.Kind == model.Definite && process != nil && process.End != model.Running
	})
}
