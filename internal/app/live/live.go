// Package live is the protocol by which a command such as `collect top` queries a running collector. The command
// connects to any of the collector's sockets, and sends a preamble and one JSON request. It gets one JSON reply. Both
// ends come from one build.
package live

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"memtrack/collector"
	"memtrack/internal/model"
)

const (
	// protocol follows the magic, as a word. Raise it when a reply can no longer be read by the other end.
	protocol = 1

	maxRequestBytes = 64 << 10
	timeout         = time.Minute
)

// A Request asks about running processes. The zero value asks for the totals of all.
type Request struct {
	// PID is 0 for every process.
	PID int
	// Scan stops the process to find its leaks. Reachable then lists the other blocks too, with what holds them, and
	// Subject keeps only those of a function or an address.
	Scan, Reachable bool
	Subject         string
	Inventory       bool
	// Address asks what lies there.
	Address *uint64
	Profile bool
	// Sites, unless it is 0, keeps only so many of a profile's stacks whole, as [model.Profile.Largest] does.
	Sites int
}

// An Answer has a judged run of the processes that were asked about.
type Answer struct {
	Run   *model.Run
	Place *model.Place
}

// A NotTrackedError says that a collector has no running process of that pid.
type NotTrackedError struct{ PID int }

func (e NotTrackedError) Error() string {
	return fmt.Sprintf("pid %d is not tracked; start it under `collect run`, or with LD_PRELOAD=libmemtrack.so", e.PID)
}

// A reply is an answer or an error. Hidden has, for each process, the fields that a run's JSON form leaves out.
type reply struct {
	Answer
	Hidden     []hidden
	Error      string
	NotTracked bool
}

type hidden struct {
	Profile *model.Profile
	Image   uint64
}

// checkAccess lets only a collector's own user, and root, query it.
func checkAccess(askerUID, collectorUID uint32) error {
	if askerUID != collectorUID && askerUID != 0 {
		return fmt.Errorf("that collector belongs to user %d; ask as that user, or as root", collectorUID)
	}
	return nil
}

func preamble() []byte {
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, collector.QueryMagic), protocol)
}

// Serve answers a command of the user uid, whose preamble has been read, and closes the connection.
func Serve(conn *os.File, uid, version uint32, inspect func(Request) (*Answer, error)) {
	defer func() { _ = conn.Close() }()
	var request Request
	var r reply
	_ = conn.SetReadDeadline(time.Now().Add(timeout))
	if err := json.NewDecoder(io.LimitReader(conn, maxRequestBytes)).Decode(&request); err != nil {
		r.Error = "the collector could not read the request: " + err.Error()
	} else if version != protocol {
		r.Error = "the collector is of another version of memtrack; use the collect that came with it"
	} else if err := checkAccess(uid, uint32(os.Geteuid())); err != nil {
		r.Error = err.Error()
	} else if answer, err := inspect(request); err != nil {
		r.Error, r.NotTracked = err.Error(), errors.Is(err, NotTrackedError{request.PID})
	} else {
		r.Answer = *answer
		for _, p := range answer.Run.Processes {
			r.Hidden = append(r.Hidden, hidden{p.Profile, p.Image})
		}
	}
	_ = conn.SetWriteDeadline(time.Now().Add(timeout))
	_ = json.NewEncoder(conn).Encode(r)
}
