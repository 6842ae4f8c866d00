package report

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"memtrack/internal/base/safefile"
	"memtrack/internal/model"
)

// WriteSnapshot is [WriteAll] for a running process. Its text goes on to the largest live sites, and goes to stdout
// unless another report does.
func WriteSnapshot(targets []Target, run *model.Run, o Options) error {
	isText := func(t Target) bool { return t.Format == Text }
	if !slices.ContainsFunc(targets, isText) {
		targets = append(slices.Clip(targets), Target{Format: Text})
	}
	stdoutIsTaken := slices.ContainsFunc(targets, func(t Target) bool { return t.stream() == toStdout })
	targets = slices.SortedStableFunc(slices.Values(targets), func(a, b Target) int { return cmp.Compare(a.stream(), b.stream()) })
	var failures []error
	for _, target := range targets {
		if target == (Target{Format: Text}) && !stdoutIsTaken {
			target.Path = "-"
		}
		if target.Format == GitHub {
			failures = append(failures, target.blame(appendStepSummary(run, o)))
		}
		write := target.write
		if isText(target) {
			write = target.writeSnapshotText
		}
		failures = append(failures, target.blame(write(run, o)))
	}
	return errors.Join(failures...)
}

func (t Target) writeSnapshotText(run *model.Run, o Options) error {
	stream := map[stream]io.Writer{toStdout: orFile(o.Stdout, os.Stdout), toStderr: orFile(o.Stderr, os.Stderr)}[t.stream()]
	o.colour = wantsColour(stream)
	// In a running process, the blocks that a sampled scan cannot judge are just the live ones, which are listed below.
	if o.Show == nil {
		o.Show = []model.Kind{model.Definite, model.Indirect}
	}
	var out bytes.Buffer
	if err := renderText(&out, run, o); err != nil {
		return err
	}
	text := &textReport{summary: summarise(run), out: &out, options: o, repo: findRepository(o)}
	text.largestSites(rootOf(run))
	if stream != nil {
		_, err := stream.Write(out.Bytes())
		return err
	}
	path, err := t.file(rootOf(run).PID)
	if err != nil {
		return err
	}
	return safefile.Write(path, out.Bytes())
}

// largestSites lists where the heap is, lost or not. A smaller site is listed too if it rises steadily.
func (t *textReport) largestSites(process *model.Process) {
	const byDefault = 5
	if process.Profile == nil {
		return
	}
	origins := slices.DeleteFunc(process.Profile.Origins(0), func(origin model.Origin) bool { return origin.Live.Blocks == 0 })
	if len(origins) == 0 {
		return
	}
	count := t.options.limit(len(origins))
	if t.options.MaxEntries == 0 {
		count = min(count, byDefault)
	}
	t.line()
	t.line(span{bold, "Largest live sites, leaked or not:"})
	var rest model.Amount
	unlisted, rising := 0, 0
	for i, origin := range origins {
		if i >= count && origin.Growth > 0 {
			rising++
		}
		if i < count || origin.Growth > 0 && rising <= count {
			t.origin(origin, process.LiveBytes)
		} else {
			rest.Add(origin.Live)
			unlisted++
		}
	}
	if unlisted > 0 {
		t.line()
		t.line(span{plain, fmt.Sprintf("... %s, %s (--max-entries all lists them)", plural(unlisted, "more site"), t.liveWords(rest))})
	}
}

func (t *textReport) liveWords(live model.Amount) string {
	return tally{bytes: amount{value: live.Bytes}, blocks: amount{value: live.Blocks}}.words(t.run.Sampled())
}

func (t *textReport) origin(origin model.Origin, heap uint64) {
	share := fmt.Sprintf(", %.0f%% of the heap", min(100, 100*float64(origin.Live.Bytes)/float64(max(1, heap))))
	spans := []span{{bold, t.liveWords(origin.Live)}, {plain, share}}
	if origin.Growth > 0 {
		spans = append(spans, span{plain, ", "}, span{yellow, "growing steadily by " + size(origin.Growth) + "/s"})
	}
	t.line()
	t.line(spans...)
	largest := origin.Stacks[0]
	if largest.Live != origin.Live {
		t.line(span{dim, "    of its stacks, this one has the most: " + t.liveWords(largest.Live)})
	}
	for _, line := range stackLines(originRows(largest, t.options.Full), t.repo, t.options.Full, true) {
		t.line(line)
	}
}
