package tracee

import (
	"slices"

	"memtrack/internal/analysis"
	"memtrack/internal/model"
	"memtrack/internal/policy"
	"memtrack/internal/policy/suppress"
)

// rules is the policy as it applies to one process. It implements [analysis.Rules].
type rules struct {
	policy     *policy.Policy
	executable string
	// ofRoot and own are those of the process's program.
	ofRoot, own bool
	// suppressions are the process's own, from __lsan_default_suppressions, or nil.
	suppressions *suppress.Set
	// hasBuiltIn is set if the process has loaded a library that has a built-in suppression.
	hasBuiltIn bool
	// blame is nil until it is first needed.
	blame func(stack []model.Frame) model.Frame
}

func newRules(p *program, suppressions *suppress.Set) *rules {
	hasBuiltIn := slices.ContainsFunc(p.modules, func(m analysis.Module) bool { return suppress.HasBuiltIn(m.Path) })
	return &rules{p.config.Policy, p.executable(), p.ofRoot, p.own.Load(), suppressions, hasBuiltIn, nil}
}

func (r *rules) MayBeOwn() bool { return r.ofRoot || r.own }

func (r *rules) MarkOwn(stack []model.Frame, asked bool) {
	marker := r.policy.NewMarker(r.executable, asked || r.ofRoot)
	for i := range stack {
		marker.Mark(&stack[i])
	}
}

func (r *rules) NewMarker() func(*model.Frame) {
	return r.policy.NewMarker(r.executable, r.ofRoot).Mark
}

func (r *rules) Blame(stack []model.Frame) model.Frame {
	if r.blame == nil {
		r.blame = r.policy.NewBlamer(r.executable)
	}
	return r.blame(stack)
}

func (r *rules) HostsOwnCode() bool { return r.own && !r.policy.OwnsModule(r.executable) }

func (r *rules) InOwnModule(stack []model.Frame) bool { return r.policy.InOwnModule(stack) }

func (r *rules) HasSuppressions() bool {
	return r.hasBuiltIn || r.policy.HasSuppressions() || r.suppressions.Len() > 0
}

func (r *rules) Suppression(kind model.Kind, stack []model.Frame) string {
	name, _ := r.policy.Suppression(kind, stack, r.suppressions)
	return name
}

func (*rules) BuiltInSuppression(kind model.Kind, stack []model.Frame, size uint64) string {
	return suppress.BuiltIn(kind, stack, size)
}
