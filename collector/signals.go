package collector

// OnHeartbeatPage is for a collector whose programs are to wait for it while job control has stopped it. note gets each
// word of shared memory that must be 1 during such a stop. Call it before any program starts.
func (c *Collector) OnHeartbeatPage(note func(suspended *uint32)) {
	c.config.Tracee.Heartbeat.OnPage(note)
}

// StopScans cuts short the scans that have been running for a while, because the user has interrupted the run.
func (t *Tree) StopScans() {
	for _, running := range t.unreportedTracees() {
		running.StopScan()
	}
}
