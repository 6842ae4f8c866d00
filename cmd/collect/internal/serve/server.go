// Package serve offers a listener's heaps over HTTP, as pprof profiles and Prometheus metrics.
//
// It serves counts, sizes, stacks and the names of programs. It never asks for a scan, so it can neither stop a process
// nor read its memory. It leaves out arguments, which may hold secrets.
package serve

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strconv"
	"time"

	"memtrack/internal/model"
	"memtrack/internal/report/pprof"
)

const (
	// clientTimeout is how long a client may take to send its request, and to take the answer.
	clientTimeout = 30 * time.Second
	// idleTimeout is longer than the usual time between scrapes, so that a scraper keeps its connection.
	idleTimeout = 5 * time.Minute
	// maxRequests bounds the answers that are held in memory at once.
	maxRequests = 64
)

// A Source returns the running process that has a pid, if any, or all running processes if pid is 0. It includes their
// profiles if asked to.
type Source func(pid int, profiles bool) ([]model.Process, error)

// A Server answers on one address.
type Server struct {
	host           string
	listener       net.Listener
	http           http.Server
	sampleInterval uint64
	source         Source
	tally          *tally
	// These are semaphores. requests counts those being served, and turn is held by the one that inspects the processes.
	requests, turn chan struct{}
}

// Listen binds the address given with --http. Requests wait until Start is called.
func Listen(address string, sampleInterval uint64) (*Server, error) {
	host, port, err := splitAddress(address)
	if err != nil {
		return nil, err
	}
	listener, err := listen(host, port)
	if err != nil {
		return nil, err
	}
	return &Server{
		host: host, listener: listener, sampleInterval: sampleInterval, tally: newTally(),
		requests: make(chan struct{}, maxRequests), turn: make(chan struct{}, 1),
	}, nil
}

// URL returns the server's address. If the port was given as 0, it has the port that the kernel chose.
func (s *Server) URL() string { return "http://" + s.listener.Addr().String() }

// Ended adds a process that has ended, with its profile. It is safe for concurrent use.
func (s *Server) Ended(process *model.Process) { s.tally.ended(process) }

// Start serves until Close.
func (s *Server) Start(source Source) {
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", s.guard(s.serveMetrics))
	routes.Handle("GET /debug/pprof/heap", s.guard(s.profileHandler(pprof.InuseSpace)))
	routes.Handle("GET /debug/pprof/allocs", s.guard(s.profileHandler(pprof.AllocSpace)))
	routes.Handle("GET /", s.guard(serveIndex))
	s.source = source
	s.http.Handler, s.http.ErrorLog = routes, log.New(io.Discard, "", 0)
	s.http.ReadHeaderTimeout, s.http.WriteTimeout, s.http.IdleTimeout = clientTimeout, clientTimeout, idleTimeout
	s.http.MaxHeaderBytes = 16 << 10
	go func() { _ = s.http.Serve(s.listener) }()
}

// Close drops the connections.
func (s *Server) Close() {
	_ = s.http.Close()
	_ = s.listener.Close()
}

// A refusal is an error with its HTTP status.
type refusal struct {
	status int
	error
}

func refuse(status int, format string, arguments ...any) error {
	return refusal{status, fmt.Errorf(format, arguments...)}
}

type handler func(http.ResponseWriter, *http.Request) error

func (s *Server) guard(serve handler) http.HandlerFunc {
	private := s.listener.Addr().(*net.TCPAddr).IP.IsLoopback()
	admit := func(w http.ResponseWriter, r *http.Request) error {
		if private && !namesThisMachine(r.Host, s.host) {
			return refuse(http.StatusForbidden, "on loopback, the Host must be localhost or an address; ask for %s",
				s.URL())
		}
		if r.ContentLength != 0 {
			// The server would wait for the body before it answered.
			_ = http.NewResponseController(w).SetReadDeadline(time.Now())
			return refuse(http.StatusBadRequest, "a request has no body here")
		}
		select {
		case s.requests <- struct{}{}:
			defer func() { <-s.requests }()
		default:
			return refuse(http.StatusServiceUnavailable, "%d requests are being served; try again", maxRequests)
		}
		// The write timeout must not run while the answer is being made. send sets it again.
		_ = http.NewResponseController(w).SetWriteDeadline(time.Time{})
		return serve(w, r)
	}
	return func(w http.ResponseWriter, r *http.Request) {
		err := admit(w, r)
		if err == nil {
			return
		}
		status := http.StatusInternalServerError
		if refused, ok := errors.AsType[refusal](err); ok {
			status = refused.status
		}
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(clientTimeout))
		// This header makes pprof print the message.
		w.Header().Set("X-Go-Pprof", "1")
		http.Error(w, "memtrack: "+err.Error(), status)
	}
}

// send writes an answer. It always returns nil, because a client that has gone cannot be told of an error.
func send(w http.ResponseWriter, contentType string, body []byte) error {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(clientTimeout))
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	_, _ = w.Write(body)
	return nil
}

const index = `/debug/pprof/heap     live bytes by stack, for pprof
/debug/pprof/allocs   the same, showing allocated bytes first
    ?program=NAME     only the processes of that name
    ?pid=PID          only that running process
    ?seconds=N        the change over the next N seconds
/metrics              totals by program, for Prometheus
`

func serveIndex(w http.ResponseWriter, r *http.Request) error {
	if path := r.URL.Path; path != "/" && path != "/debug/pprof" && path != "/debug/pprof/" {
		return refuse(http.StatusNotFound, "there are only /debug/pprof/heap, /debug/pprof/allocs and /metrics")
	}
	return send(w, "text/plain; charset=utf-8", []byte(index))
}

// inTurn lets one request at a time inspect the processes, so that a burst of requests cannot keep the collector from
// draining its rings.
func (s *Server) inTurn(ctx context.Context, look func() error) error {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
		return look()
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Server) look(ctx context.Context, profiles bool, read func(*program, level)) error {
	return s.inTurn(ctx, func() error {
		return s.tally.look(func() ([]model.Process, error) { return s.source(0, profiles) }, read)
	})
}
