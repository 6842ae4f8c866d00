package main

import (
	"context"
	"errors"

	"memtrack/cmd/internal/supervise"
	"memtrack/collector"
	"memtrack/internal/app"
	"memtrack/internal/app/explain"
	"memtrack/internal/app/replay"
	"memtrack/internal/model"
	"memtrack/internal/tracee/inject"
	"memtrack/internal/tracee/rerun"
)

// reruns starts the programs of a first run again, each time under a collector of its own. It implements
// [sweep.Runner].
type reruns struct {
	app   *app.App
	first *supervise.Ending
}

func (r reruns) Explainer(failure inject.Target) explain.Runner {
	return func(ctx context.Context, program *rerun.Program, search *rerun.Search) error {
		c, err := r.app.NewRerunCollector(rerun.NewLog(), search, inject.For(failure))
		if err == nil {
			program.MayFail = failure != inject.Target{}
			_, err = r.first.Rerun(ctx, c, program, nil)
		}
		return err
	}
}

func (r reruns) Check(ctx context.Context, p *rerun.Program, log *rerun.Log, plan *inject.Plan) (*model.Run, error) {
	c, err := r.app.NewRerunCollector(log, nil, plan)
	if err != nil {
		return nil, err
	}
	p.MayFail = true
	return r.first.Rerun(ctx, c, p, func(tree *collector.Tree) {
		if timeout, isLate := errors.AsType[replay.TimeoutError](context.Cause(ctx)); isLate && plan.IsDone() {
			tree.NoteHangs(timeout.Limit)
		}
	})
}
