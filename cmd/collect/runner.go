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

// A runner has run the user's command once. It can start that run's programs again, each time under a collector of
// their own, and so implements [sweep.Runner].
type runner struct {
	app    *app.App
	ending *supervise.Ending
}

func runOnce(config app.Config, argv []string) (*runner, error) {
	a, err := app.New(config)
	if err != nil {
		return nil, err
	}
	ending, err := supervise.Run(a.Collector, argv)
	if err != nil {
		a.Abandon()
		return nil, err
	}
	return &runner{a, ending}, nil
}

// publish reports the run. If the command was killed, this process dies in the same way.
func (r *runner) publish() exitStatus {
	r.app.Publish(r.ending.Run, r.ending.PID)
	if r.ending.Status.Signaled() {
		supervise.DieOf(r.ending.Status.Signal())
	}
	return exitStatus(r.app.Policy.ExitStatus(r.ending.Run, r.ending.Status.ExitStatus()))
}

func (r *runner) Explainer(failure inject.Target) explain.Runner {
	return func(ctx context.Context, program *rerun.Program, search *rerun.Search) error {
		c, err := r.app.NewRerunCollector(rerun.NewLog(), search, inject.For(failure))
		if err == nil {
			program.MayFail = failure != inject.Target{}
			_, err = r.ending.Rerun(ctx, c, program, nil)
		}
		return err
	}
}

func (r *runner) Check(ctx context.Context, p *rerun.Program, log *rerun.Log, plan *inject.Plan) (*model.Run, error) {
	c, err := r.app.NewRerunCollector(log, nil, plan)
	if err != nil {
		return nil, err
	}
	p.MayFail = true
	return r.ending.Rerun(ctx, c, p, func(tree *collector.Tree) {
		if timeout, isLate := errors.AsType[replay.TimeoutError](context.Cause(ctx)); isLate && plan.HasFailed() {
			tree.NoteHangs(timeout.Limit)
		}
	})
}
