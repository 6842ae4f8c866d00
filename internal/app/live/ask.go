package live

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"memtrack/internal/model"
	"memtrack/internal/platform/proc"
	"memtrack/internal/platform/unixsock"
)

// listingTimeout keeps one busy collector from holding up the list of all.
const listingTimeout = 5 * time.Second

// Ask sends a request to the collector on a socket. If the socket is empty, it finds the collector of the request's
// process. If there is no process either, the answer lists the processes of all this user's collectors, and no more.
func Ask(socket string, r Request) (*Answer, error) {
	if socket != "" {
		answer, err := askAt(socket, r, time.Time{})
		if errors.Is(err, NotTrackedError{r.PID}) {
			err = elsewhereError{NotTrackedError{r.PID}, socket}
		}
		return answer, err
	}
	if r.PID == 0 {
		return askAll(r)
	}
	sockets, certain, err := socketsOf(r.PID)
	if err != nil {
		return nil, err
	}
	err = NotTrackedError{r.PID}
	reached := false
	for _, socket := range sockets {
		answer, failure := askAt(socket, r, time.Time{})
		_, unreachable := errors.AsType[unreachableError](failure)
		_, refused := errors.AsType[refusedError](failure)
		// When the sockets are only guesses, a collector that refuses this user is most likely not the right one.
		if !unreachable && !errors.Is(failure, err) && (certain || !refused) {
			return answer, failure
		}
		reached = reached || !unreachable
	}
	if certain && !reached {
		err = fmt.Errorf("the collector of pid %d has ended, or is in another network namespace; "+
			"for a listener, name its --socket", r.PID)
	}
	return nil, err
}

func askAll(r Request) (*Answer, error) {
	sockets := allSockets()
	answers := make([]*Answer, len(sockets))
	var group sync.WaitGroup
	for i, socket := range sockets {
		group.Go(func() { answers[i], _ = askAt(socket, r, time.Now().Add(listingTimeout)) })
	}
	group.Wait()
	run := &model.Run{}
	for _, answer := range answers {
		if answer != nil {
			run.Processes = append(run.Processes, answer.Run.Processes...)
		}
	}
	return &Answer{Run: run}, nil
}

type (
	unreachableError struct{ error }
	// A refusedError is about a collector that listens, but that is stopped or belongs to another user.
	refusedError struct{ error }
)

// An elsewhereError says that the collector on a socket that the user has named does not track the process.
type elsewhereError struct {
	NotTrackedError
	socket string
}

func (e elsewhereError) Error() string {
	return fmt.Sprintf("pid %d is not tracked by the collector on %s; "+
		"`collect top --socket %[2]s` lists those that are", e.PID, e.socket)
}

func (e elsewhereError) Unwrap() error { return e.NotTrackedError }

func dial(socket string) (*os.File, error) {
	conn, err := unixsock.Dial(socket)
	if errors.Is(err, os.ErrPermission) {
		return nil, unreachableError{fmt.Errorf("cannot reach %s: %w; ask as its collector's user, or as root", socket, err)}
	} else if err != nil {
		err = fmt.Errorf("no collector listens on %s: %w; check --socket and MEMTRACK_SOCKET", socket, err)
		return nil, unreachableError{err}
	}
	uid, pid, err := conn.Peer()
	if err == nil {
		err = checkAccess(uint32(os.Geteuid()), uid)
	}
	if err == nil && pid != 0 && proc.ReadStat(pid).State == 'T' {
		err = fmt.Errorf("the collector, pid %d, is stopped, as by Ctrl-Z; "+
			"let it go on with bg, or with `kill -CONT %[1]d`", pid)
	}
	if err != nil {
		conn.Close()
		return nil, refusedError{err}
	}
	return conn.File(), nil
}

func askAt(socket string, r Request, deadline time.Time) (*Answer, error) {
	file, err := dial(socket)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	_ = file.SetDeadline(deadline)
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
	case got.Run == nil || len(got.Hidden) != len(got.Run.Processes) || r.PID != 0 && len(got.Hidden) != 1:
		return nil, errors.New("the collector's answer is not whole; use the collect that came with it")
	}
	for i, h := range got.Hidden {
		got.Run.Processes[i].Profile, got.Run.Processes[i].Image = h.Profile, h.Image
	}
	return &got.Answer, nil
}
