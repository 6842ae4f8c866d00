package model

import (
	"cmp"
	"fmt"
	"math"
	"strconv"

	"memtrack/internal/base/units"
)

// A Growth is a site whose live bytes keep rising with each iteration of a loop. See also [CommonFields].
type Growth struct {
	Process           int     `json:"process"`
	PID               int     `json:"pid"`
	Loop              string  `json:"loop"`
	Iterations        uint64  `json:"iterations"`
	BytesPerIteration float64 `json:"bytes_per_iteration"`
	LiveBytes         uint64  `json:"live_bytes"`
	Space             string  `json:"space,omitempty"`
	Gating            bool    `json:"gating"`
	Own               bool    `json:"own"`
	Fingerprint       string  `json:"fingerprint"`
	SuppressedBy      string  `json:"suppressed_by,omitempty"`
	HeldBy            []Link  `json:"held_by,omitempty"`
	StackCut          bool    `json:"stack_cut,omitempty"`
	Stack             []Frame `json:"stack"`
}

// FailOnGrowth is the word of --fail-on that makes growth fail a run.
const FailOnGrowth = "growth"

var growthClass = &Class{
	FailOn: FailOnGrowth, InSystemProgram: FailsAlways, ValgrindKind: NotInValgrind,
	Tag: "growth", Name: "Growth", Section: "Growth", Noun: "growing site", PageNoun: "slower site",
	Rule: Rule{"heap-growth", "Memory grows with each iteration",
		"The live bytes of a site keep rising in a marked loop.", "Free the blocks, or bound what holds them."},
}

// Class implements [Finding].
func (*Growth) Class() *Class { return growthClass }

// Common implements [Finding].
func (g *Growth) Common() CommonFields {
	return CommonFields{
		g.Process, g.PID, g.Gating, g.Own, g.Fingerprint, g.SuppressedBy, g.Space, g.HeldBy, nil, g.StackCut, g.Stack,
	}
}

// SetCommon implements [Finding].
func (g *Growth) SetCommon(c CommonFields) {
	g.Process, g.PID = c.Process, c.PID
	g.Gating, g.Own, g.Fingerprint, g.SuppressedBy = c.Gating, c.Own, c.Fingerprint, c.SuppressedBy
	g.Space, g.HeldBy = c.Space, c.HeldBy
	g.Stack, g.StackCut = c.Stack, c.StackCut
}

// Describe implements [Finding].
func (g *Growth) Describe(w Wording) Description {
	rate := w.Mark.Size(uint64(math.Round(g.BytesPerIteration)))
	iterations := units.Plural(g.Iterations, "iteration")
	if w.Medium == OnPage {
		if g.BytesPerIteration < 10 {
			rate = string(w.Mark) + strconv.FormatFloat(g.BytesPerIteration, 'g', 2, 64) + " B"
		}
		detail := w.Mark.Size(g.LiveBytes) + " live after " + iterations
		return Description{Title: rate + " more each iteration of " + g.Loop, Details: []string{detail}}
	}
	if g.BytesPerIteration < 1000 {
		rate = string(w.Mark) + strconv.FormatFloat(g.BytesPerIteration, 'f', -1, 64) + " B"
	}
	title := fmt.Sprintf("grows by %s an iteration of %q", rate, g.Loop)
	if w.Medium == InCI {
		return Description{Title: "Growth in " + w.Function, Message: "What " + w.Function + " allocates " + title + "."}
	}
	detail := w.Mark.Size(g.LiveBytes) + " left after " + iterations
	if g.Space != "" {
		detail += fmt.Sprintf(", in the space %q", g.Space)
	}
	return Description{Title: title, Details: []string{detail}}
}

func compareGrowth(a, b *Growth) int {
	return cmp.Or(
		cmp.Compare(b.BytesPerIteration, a.BytesPerIteration),
		cmp.Compare(a.Fingerprint, b.Fingerprint),
		cmp.Compare(a.Process, b.Process),
	)
}
