package recording

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"memtrack/internal/base/lists"
	"memtrack/internal/model"
	"memtrack/internal/model/fingerprint"
)

// assemble gives each of the run's processes its profile. It also adds the images that the run does not list, which are
// all of them if the file was cut short, and the older ones if a listener wrote it.
func (r *reader) assemble() (*model.Run, error) {
	run := r.run
	if run == nil {
		run = &model.Run{Verdict: model.Incomplete, SampleInterval: r.sampleInterval, Warnings: []string{fmt.Sprintf(
			"the recording is cut short after %d bytes, as by a kill or a full disk, or is still being written; "+
				"it shows the run up to there, and lacks the final verdict", r.end)}}
	}
	for _, im := range r.images {
		if im.profile != nil {
			if err := im.profile.check(); err != nil {
				return nil, err
			}
		}
	}
	lastID := 0
	for i := range run.Processes {
		process := &run.Processes[i]
		lastID = max(lastID, process.ID)
		if process.Swept { // Another collector has numbered it, and did not record it.
			continue
		}
		if im := r.images[process.Image]; im != nil && im.profile != nil {
			process.Profile = &im.profile.Profile
			markLoneProgram(process)
		}
		delete(r.images, process.Image)
	}
	d := &decoder{budget: &r.budget}
	for _, number := range slices.Sorted(maps.Keys(r.images)) {
		lastID++
		addUnlisted(d, run, r.images[number], lastID)
	}
	if len(r.images) > 0 {
		slices.SortStableFunc(run.Leaks, func(a, b model.Leak) int { return cmp.Compare(b.Bytes, a.Bytes) })
	}
	run.Version = model.Version
	run.Processes, run.Leaks = lists.NotNil(run.Processes), lists.NotNil(run.Leaks)
	return run, cmp.Or(d.err, model.Validate(run))
}

func isOwn(frame model.Frame) bool { return frame.Own }

// markLoneProgram marks the executable's frames as the user's in a system program that the user ran by itself. The
// profile was recorded without those marks, because only the end of the run shows that no other program ran.
func markLoneProgram(process *model.Process) {
	if frames := process.Profile.Frames; process.Own && !slices.ContainsFunc(frames, isOwn) {
		for i := range frames {
			frames[i].Own = frames[i].Module == process.Exe
		}
	}
}

func addUnlisted(d *decoder, run *model.Run, im *image, id int) {
	var process model.Process
	d.unmarshal(im.process, &process)
	process.ID, process.Parent, process.Image = id, nil, im.number
	process.End = cmp.Or(process.End, model.Running)
	own := map[model.Frame]bool{}
	if im.profile != nil {
		process.Profile = &im.profile.Profile
		markLoneProgram(&process)
		for _, frame := range process.Profile.Frames {
			if frame.Own {
				frame.Own = false
				own[frame], process.Own = true, true
			}
		}
	}
	for _, leak := range im.leaks {
		leak.Process, leak.PID = id, process.PID
		if leak.Fingerprint == "" {
			markUnjudged(&leak, own)
		}
		if leak.Gating {
			run.Verdict = model.Leaks
		}
		run.Leaks = append(run.Leaks, leak)
	}
	for _, defect := range im.defects {
		defect.Process, defect.PID = id, process.PID
		if defect.Gating {
			run.Verdict = model.Leaks
		}
		run.Defects = append(run.Defects, defect)
	}
	run.Processes = append(run.Processes, process)
}

// markUnjudged marks and fingerprints a leak that the policy never saw, using the marks in the profile. The leak does
// not gate, because the baseline might have accepted it.
func markUnjudged(leak *model.Leak, own map[model.Frame]bool) {
	for i, frame := range leak.Stack {
		leak.Stack[i].Own = frame.Own || own[frame]
	}
	if slices.ContainsFunc(leak.Stack, isOwn) {
		calls := fingerprint.Calls(leak.Stack, func(frame *model.Frame) model.Rank {
			if frame.Own {
				return model.RankOwn
			}
			return model.RankHook
		})
		leak.Own, leak.Fingerprint = true, fingerprint.OfCalls(calls)
	}
}
