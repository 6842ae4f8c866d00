package tracee

import (
	"cmp"

	"memtrack/internal/analysis"
	"memtrack/internal/analysis/frames"
	"memtrack/internal/ledger/stacks"
	"memtrack/internal/model"
	"memtrack/internal/symbol"
	"memtrack/wire"
)

// A Client deals with those of Valgrind's client requests that concern its log or its rules. Many goroutines call it,
// but only one for each process. image is that of [model.Process], and each run has one process and is not yet judged.
type Client interface {
	// CheckLeaks answers DO_LEAK_CHECK, given the request's arguments. isMuted is set if errors are not to be reported.
	CheckLeaks(run *model.Run, arguments [2]uint64, isMuted bool) wire.LeakCounts
	CountErrors(run *model.Run) int
	Print(image uint64, text string, stack []model.Frame)
	// NotHonoured tells of a request that code in a module has made.
	NotHonoured(image, code uint64, module string)
	// NotRedirected tells of a module whose requests do nothing.
	NotRedirected(image uint64, module string)
}

// serveClient returns the result of a client request.
func (a *analyzer) serveClient(ch *channel) int {
	control, client := a.process.control, a.config.Client
	query := control.Client
	if client == nil {
		return 0
	}
	a.passRemarks()
	switch query.Code {
	case wire.ClientMempoolExists:
		if a.ledger.Client().HasPool(query.Arguments[0]) {
			return 1
		}
	case wire.ClientCountErrors:
		return client.CountErrors(a.runOf(examination{}))
	case wire.ClientDoLeakCheck:
		isMuted := a.ledger.Client().IsMuted(uint32(control.Argument))
		object, bias := a.moduleAt(query.Pc)
		ch.held, control.Requester.StackPointer = frames.HeldAtRequest(&query, object, bias, ch.read)
		found := a.examine(ch, analysis.Request{Scan: true, Reachable: true, IsCheck: true})
		if found.problem != "" {
			a.warnings.Add("VALGRIND_DO_LEAK_CHECK: " + found.problem)
		}
		control.Client.Counts = client.CheckLeaks(a.runOf(found), query.Arguments, isMuted)
	}
	return 0
}

func (a *analyzer) moduleAt(pc uint64) (object *symbol.Object, bias uint64) {
	tree := a.ledger.Stacks()
	if at := tree.FrameAt(pc).Module; at != stacks.NoModule {
		return a.program.modules[at].Object, tree.Modules[at].Bias
	}
	return nil, 0
}

// runOf describes the process as if it had ended.
func (a *analyzer) runOf(found examination) *model.Run {
	o := a.describe(found)
	o.Process.End = model.Exited
	a.warnings.Add(o.Run.Warnings...)
	run := a.config.NewRun()
	AddOutcomes(run, []*Outcome{o})
	return run
}

// passRemarks gives the client what the process has said since the last call.
func (a *analyzer) passRemarks() {
	remarks, client, image := a.ledger.Client().TakeRemarks(), a.config.Client, a.id.Number
	if len(remarks) == 0 || client == nil {
		return
	}
	symbols := a.symbolizer(nil, true)
	defer symbols.Release()
	for _, remark := range remarks {
		var stack []model.Frame
		symbols.AddressesOnly = remark.Code == wire.ClientNotHonoured
		if remark.Stack != stacks.Whole {
			stack, _ = symbols.CallStack(remark.Stack, "", "")
		}
		switch {
		case remark.Code == wire.ClientNotRedirected:
			client.NotRedirected(image, a.config.Files.RealPath(cmp.Or(remark.Text, a.program.executable())))
		case remark.Code != wire.ClientNotHonoured:
			client.Print(image, remark.Text, stack)
		case len(stack) > 0:
			client.NotHonoured(image, remark.Ignored, stack[0].Module)
		}
	}
}
