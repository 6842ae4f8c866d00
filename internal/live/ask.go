package live

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"memtrack/internal/model"
	"memtrack/internal/report"
	"memtrack/internal/unixsock"
)

// Ask puts a request to the collector on a socket. With no socket it finds that of the request's process, or with no
// process either it asks every collector of this user's.
func Ask(socket string, r Request) (*Answer, error) {
	if socket != "" {
		return askAt(socket, r)
	}
	if r.PID == 0 {
		return askAll(r)
	}
	sockets, err := socketsOf(r.PID)
	if err != nil {
		return nil, err
	}
	err = NotTrackedError{r.PID}
	for _, socket := range sockets {
		answer, failure := askAt(socket, r)
		if _, unreachable := errors.AsType[unreachableError](failure); !unreachable && !errors.Is(failure, NotTrackedError{r.PID}) {
			return answer, failure
		} else if unreachable {
			err = fmt.Errorf("the collector of pid %d has ended, or is in another network namespace; for a listener, name its --socket", r.PID)
		}
	}
	return nil, err
}

// askAll leaves out the collectors that sample at another rate than the first, with a warning.
func askAll(r Request) (*Answer, error) {
	var runs []*model.Run
	var warnings []string
	for _, socket := range allSockets() {
		answer, err := askAt(socket, r)
		switch {
		case err != nil || len(answer.Run.Processes) == 0:
		case len(runs) > 0 && answer.Run.SampleInterval != runs[0].SampleInterval:
			warnings = append(warnings, fmt.Sprintf("pid %d is left out, as it has another --sample; ask for it by its pid", answer.Run.Processes[0].PID))
		default:
			runs = append(runs, answer.Run)
		}
	}
	if len(runs) == 0 {
		return nil, errors.New("no process of yours is tracked; start one under `collect run`, or with LD_PRELOAD=libmemtrack.so")
	}
	run, err := report.Merge(runs)
	if err != nil {
		return nil, err
	}
	run.Warnings = append(run.Warnings, warnings...)
	return &Answer{Run: run}, nil
}

type unreachableError struct{ error }

func askAt(socket string, r Request) (*Answer, error) {
	conn, err := unixsock.Dial(socket)
	if err != nil {
		return nil, unreachableError{fmt.Errorf("no collector listens on %s: %w", socket, err)}
	}
	uid, _, err := conn.Peer()
	if self := uint32(os.Geteuid()); err != nil || uid != self && self != 0 {
		conn.Close()
		return nil, fmt.Errorf("that collector belongs to user %d; ask as that user, or as root", uid)
	}
	file := conn.File()
	defer func() { _ = file.Close() }()
	request, err := json.Marshal(r)
	if err == nil {
		_, err = file.Write(slices.Concat(preamble(), request))
	}
	var got reply
	if err == nil {
		err = json.NewDecoder(file).Decode(&got)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("the collector did not answer (%w); it may have ended with its program", err)
	case got.NotTracked:
		return nil, NotTrackedError{r.PID}
	case got.Error != "":
		return nil, errors.New(got.Error)
	case got.Run == nil || len(got.Hidden) != len(got.Run.Processes):
		return nil, errors.New("the collector's answer is not whole; use the collect that came with it")
	}
	for i, h := range got.Hidden {
		got.Run.Processes[i].Profile, got.Run.Processes[i].Image = h.Profile, h.Image
	}
	return &got.Answer, nil
}
