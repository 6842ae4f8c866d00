package options

import "memtrack/internal/policy"

// PolicyConfig returns the settings that bear on the verdict.
func (o *Options) PolicyConfig() policy.Config {
	return policy.Config{
		Only: o.Only, Skip: o.Skip,
		FailKinds: o.FailKinds(), FailOnGrowth: o.FailOnGrowth,
		MaxPeak: o.MaxPeak, MaxAllocations: o.MaxAllocations,
		ErrorExitCode: o.ErrorExitCode,
		Suppressions:  o.Suppressions, UnusedSuppressions: o.UnusedSuppressions,
		Baseline: o.Baseline, WriteBaseline: o.WriteBaseline, BaselineCounts: o.BaselineCounts,
		SourceRoot: o.SourceRoot,
	}
}
