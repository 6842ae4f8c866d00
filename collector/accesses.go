package collector

import "memtrack/internal/model"

// accessLog is what the images of a collector share to sample accesses. Its methods take nil.
type accessLog struct{}

// openAccessLog is called by New. It returns nil if no accesses are to be sampled.
func (c *Collector) openAccessLog() (*accessLog, error) { return nil, nil }

// finish is called once, after the last image has been reported and before the run is judged.
func (l *accessLog) finish(*model.Run) {}

// An accessSampler samples the loads and stores of one image. Its methods take nil.
type accessSampler struct{}

// startAccessSampler is called on the image's goroutine before the first drain. It returns nil if there is none.
func (im *image) startAccessSampler() *accessSampler { return nil }

// drain takes the place of the merger's Drain in an image that has a sampler.
func (a *accessSampler) drain() (uint64, error) { return 0, nil }

// describe is called once at the image's end, while its books are still whole, and sets o.accesses.
func (a *accessSampler) describe(*namer, *outcome) {}

// close is called when the image is released.
func (a *accessSampler) close() {}
