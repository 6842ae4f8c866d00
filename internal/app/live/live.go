// Package live is how a command questions a running collector: on any of its sockets, a preamble and one JSON request,
// and then one JSON reply. Both ends come from one build.
package live

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"time"

	"memtrack/internal/model"
)

// Magic is "mtquery1". It stands where a program's hello has its own.
const Magic = 0x317972657571746d

const (
	// protocol follows the magic, as a word. Raise it when a reply can no longer be read by the other end.
	protocol = 1

	maxRequestBytes = 64 << 10
	patience        = time.Minute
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
	// Sites, unless it is 0, keeps only so many of a profile's stacks whole, as [Largest] does.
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

// A reply carries what the JSON form of a run leaves out.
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

func preamble() []byte {
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, Magic), protocol)
}

// Serve answers a caller whose preamble has been read, and closes the connection.
func Serve(conn *os.File, version uint32, inspect func(Request) (*Answer, error)) {
	defer func() { _ = conn.Close() }()
	var request Request
	var r reply
	_ = conn.SetReadDeadline(time.Now().Add(patience))
	if err := json.NewDecoder(io.LimitReader(conn, maxRequestBytes)).Decode(&request); err != nil {
		r.Error = "the collector could not read the request: " + err.Error()
	} else if version != protocol {
		r.Error = "the collector is of another version of memtrack; use the collect that came with it"
	} else if answer, err := inspect(request); err != nil {
		r.Error, r.NotTracked = err.Error(), err == NotTrackedError{request.PID} //nolint:errorlint // It is never wrapped.
	} else {
		r.Answer = *answer
		for _, p := range answer.Run.Processes {
			r.Hidden = append(r.Hidden, hidden{p.Profile, p.Image})
		}
	}
	_ = conn.SetWriteDeadline(time.Now().Add(patience))
	_ = json.NewEncoder(conn).Encode(r)
}
