package collector

import (
	"memtrack/internal/platform/libc"
	"memtrack/internal/platform/proc"
	"memtrack/internal/policy"
	"memtrack/wire"
)

// rootShift is where the token's first word has room for the pid of a root. Those bits are not secret.
const rootShift = 32

// Gate decides whether a root that goes unchecked is to exit with an error in place of 0.
func Gate(p *policy.Policy, pid int) uint16 {
	if !p.CanFail() {
		return wire.GateKeepsStatus
	}
	switch executable := proc.Executable(pid); {
	case pid == 0 || executable == "" || libc.IsLoader(executable):
		return wire.GateUnknown
	case p.OwnsModule(executable):
		return wire.GateFails
	}
	return wire.GateKeepsStatus
}

// gateFor applies [Gate] to a client that is becoming a root, or to a root that has run another program.
func (c *Collector) gateFor(peer *client) uint16 {
	route := peer.hello.Route
	if route == wire.RouteSocket || route == wire.RouteRun && peer.hello.Claim[0]>>rootShift != uint64(peer.hello.PID) {
		return wire.GateKeepsStatus
	}
	return Gate(c.config.Tracee.Policy, peer.pid)
}

// runValueFor returns the value of MEMTRACK_RUN for a new root to pass on. It names a root that could fail, so that the
// root knows itself after an exec even if the collector has gone by then.
func (c *Collector) runValueFor(root *client) string {
	if !c.config.Tracee.Policy.CanFail() {
		return c.RunValue()
	}
	return c.runValue(uint32(root.hello.PID))
}
