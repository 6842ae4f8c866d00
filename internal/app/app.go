// Package app joins the layers into what the commands do: it makes a collector from the user's options, has the run
// judged, and writes the reports.
package app

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"memtrack/collector"
	"memtrack/internal/analysis"
	"memtrack/internal/app/live"
	"memtrack/internal/app/options"
	"memtrack/internal/base/progress"
	"memtrack/internal/model"
	"memtrack/internal/policy"
	"memtrack/internal/report"
	"memtrack/internal/report/recording"
	"memtrack/internal/symbol"
	"memtrack/internal/tracee"
	"memtrack/internal/tracee/inject"
	"memtrack/internal/tracee/rerun"
)

// Config is what an App is made from.
type Config struct {
	Options *options.Options
	Mode    policy.Mode
	// Fetcher downloads debug files, or is nil.
	Fetcher symbol.Fetcher
	// SymbolizeAll asks for the symbols of processes that are not the user's, even if no report lists their leaks.
	SymbolizeAll bool
	// Sieve, if set, applies to the scan at each process's exit.
	Sieve analysis.Sieve
	// OnEnd, if set, gets each process when it has ended, with its profile. Many goroutines call it.
	OnEnd func(*model.Process)

	// Client must be set if the options ask for client requests.
	Client tracee.Client
	// Log is set for the first run of --explain.
	Log *rerun.Log
	// Survey is set for the plain run of a sweep.
	Survey *inject.Survey

	// createRecording, if set, takes the place of [recording.Create].
	createRecording func(path string, sampleInterval uint64, events bool) (*recording.Writer, error)
}

// An App is one collector, with the policy that judges its runs.
type App struct {
	Collector *collector.Collector
	Policy    *policy.Policy

	config Config
	files  *analysis.Files
	// perProcess is the part of the collector's configuration that the options decide.
	perProcess tracee.Config
	// recorder is nil unless the options ask for a recording, and console unless this is a listener.
	recorder *recording.Writer
	console  *console
}

// New checks the reports' paths and reads the user's files, so that their errors come before any program starts.
func New(config Config) (a *App, err error) {
	o := config.Options
	tuneRuntime(config.Mode != policy.Listen, o.Guards() && !o.Sampled())
	if err := report.Check(o.Reports, o.ReportOptions()); err != nil {
		return nil, err
	}
	a = &App{config: config, files: &analysis.Files{Resolver: symbol.NewResolver(symbol.Config{Fetcher: config.Fetcher})}}
	a.Policy, err = policy.New(o.PolicyConfig())
	if err != nil {
		return nil, err
	}
	a.perProcess, err = a.traceeConfig()
	if err != nil {
		return nil, err
	}
	a.Collector, err = collector.New(collector.Config{
		Tracee: a.perProcess, Seed: o.Seed, ExitTimeout: o.ExitTimeout, AllowUIDs: o.AllowUIDs,
		BreakOrdinal: o.BreakAt.Ordinal, BreakThread: o.BreakAt.Thread,
		ServeQuery: func(conn *os.File, uid, version uint32) { live.Serve(conn, uid, version, a.Inspect) },
	})
	if err != nil {
		a.Abandon()
		return nil, err
	}
	return a, nil
}

// traceeConfig also opens the access log and the recording.
func (a *App) traceeConfig() (c tracee.Config, err error) {
	o := a.config.Options
	listsAllLeaks := func(t report.Target) bool { return t.Format == report.JSON || t.Format == report.ValgrindXML }
	c = tracee.Config{
		SampleInterval: o.Sample,
		Request: analysis.Request{
			Scan: true, Inventory: o.Inventory, Handles: o.Handles(), OtherDescriptors: o.OtherDescriptors,
			Reachable: slices.Contains(o.Show, model.Reachable) || a.failsOnReachable(), Sieve: a.config.Sieve,
		},
		SymbolizeAll: a.config.SymbolizeAll || slices.ContainsFunc(o.Reports, listsAllLeaks),
		KeepProfiles: NeedsProfile(o.Reports), RecordEvents: o.RecordEvents,
		Guards: o.Guards(), ClientRequests: o.ClientRequests, Client: a.config.Client,
		Policy: a.Policy, Files: a.files, Log: a.config.Log, Injection: inject.For(o.FailAllocation),
		Display: progress.On(os.Stderr), OnEnd: a.config.OnEnd, Print: a.printCheck,
	}
	if a.config.Survey != nil {
		c.Injection = &inject.Plan{Survey: a.config.Survey}
	}
	if o.Accesses || o.AccessLog != "" {
		c.Accesses, err = tracee.OpenAccesses(o.AccessLog)
		if err != nil {
			return c, err
		}
	}
	switch {
	case o.Record != "" && a.config.createRecording != nil:
		a.recorder, err = a.config.createRecording(o.Record, o.Sample, o.RecordEvents)
	case o.Record != "":
		a.recorder, err = recording.Create(o.Record, o.Sample, o.RecordEvents)
	case o.RecordEvents:
		err = errors.New("--record-events adds to a recording; name one with --record FILE")
	}
	c.Recorder = a.recorder
	return c, err
}

// NewRerunCollector returns a collector that prints and records nothing. With a search, it serves a rerun of --explain.
// Without one, it checks what the first run's collector checks.
func (a *App) NewRerunCollector(log *rerun.Log, search *rerun.Search, plan *inject.Plan) (*collector.Collector, error) {
	c := tracee.Config{
		SampleInterval: 1, Request: analysis.Request{Scan: true}, Policy: a.Policy, Files: a.files,
		Print: func(*model.Run) {}, Log: log, Search: search, Injection: plan,
	}
	if search == nil {
		c.Request, c.Guards = a.perProcess.Request, a.perProcess.Guards
	}
	return a.Collector.NewRerun(c)
}

func (a *App) failsOnReachable() bool {
	return slices.Contains(a.config.Options.FailKinds(), model.Reachable)
}

// NeedsProfile reports whether any of the reports shows the whole heap, and not only its leaks.
func NeedsProfile(reports []report.Target) bool {
	return slices.ContainsFunc(reports, func(t report.Target) bool { return t.Format.NeedsProfile() })
}

// Abandon is for a program that could not be started. It leaves an earlier recording as it was.
func (a *App) Abandon() {
	if a.recorder != nil {
		a.recorder.Abandon()
	}
}

// Publish judges a run, saves its baseline and its recording, and writes its reports. What fails is added to the run.
func (a *App) Publish(run *model.Run, rootPID int) {
	a.checkInjection(run)
	a.Policy.Judge(run, a.config.Mode)
	a.saveBaseline(run)
	a.closeRecording(run)
	a.writeReports(a.config.Options.Reports, run, rootPID)
}

// checkInjection is for a --fail-allocation that was never reached. The run has then had no error path to crash on.
func (a *App) checkInjection(run *model.Run) {
	if plan := a.perProcess.Injection; plan != nil && plan.Survey == nil && !plan.HasFailed() {
		run.Defects = slices.DeleteFunc(run.Defects, func(d model.Defect) bool { return d.Check().IsFatal() })
		run.Warnings = append(run.Warnings, fmt.Sprintf("no program of yours reached allocation %v, "+
			"so none was made to fail; `collect sweep` tries those that it does reach", plan.Target))
	}
}

func (a *App) saveBaseline(run *model.Run) {
	if err := a.Policy.SaveBaseline(run); err != nil {
		run.AddError(err)
	}
}

func (a *App) writeReports(targets []report.Target, run *model.Run, rootPID int) {
	how := a.config.Options.ReportOptions()
	how.RootPID = rootPID
	how.QuietWhenClean = a.config.Mode == policy.Alone
	how.NoRerun = a.config.Mode != policy.Run
	if err := report.WriteAll(targets, run, how); err != nil {
		PrintError(err)
		run.AddError(err)
	}
}

func (a *App) closeRecording(run *model.Run) {
	if a.recorder == nil {
		return
	}
	if err := a.recorder.Close(run); err != nil {
		run.AddError(err)
	}
}

// printCheck shows the result of a check that a process has asked for, and is waiting for.
func (a *App) printCheck(run *model.Run) {
	if a.console != nil {
		a.console.Report(run)
	} else {
		a.printProcess(run)
	}
}

// printProcess prints the text report of one judged process.
func (a *App) printProcess(run *model.Run) {
	// One process cannot show that a suppression or an entry of the baseline is unused.
	run.UnmetBaseline, run.UnusedSuppressions = nil, nil
	how := a.config.Options.ReportOptions()
	how.NoRerun = true
	_ = report.Write(os.Stderr, report.Text, run, how)
}

// Inspect answers a live command, such as `collect top`.
func (a *App) Inspect(r live.Request) (*live.Answer, error) {
	query := tracee.Query{Profile: r.Profile, Request: analysis.Request{
		Scan: r.Scan, Subject: r.Subject, Inventory: r.Inventory, Address: r.Address,
		Reachable: r.Reachable || r.Subject != "" || a.failsOnReachable(),
	}}
	run, place, err := a.Collector.Inspect(r.PID, query)
	if errors.Is(err, collector.ErrNotTracked) {
		return nil, live.NotTrackedError{PID: r.PID}
	} else if err != nil {
		return nil, err
	}
	for i := range run.Processes {
		if p := &run.Processes[i]; p.Profile != nil && r.Sites > 0 {
			p.Profile = p.Profile.Largest(r.Sites)
		}
	}
	a.Policy.Judge(run, policy.Inspect)
	return &live.Answer{Run: run, Place: place}, nil
}

// PrintError prints an error on stderr, a line for each cause.
func PrintError(err error) {
	for line := range strings.SplitSeq(err.Error(), "\n") {
		_, _ = fmt.Fprintln(os.Stderr, "memtrack:", line)
	}
}
