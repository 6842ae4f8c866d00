package collector

// A stock is an inventory whose sites have no names yet.
type stock struct{}

// takeStock runs while the process stands still.
func (s *standstill) takeStock() (*stock, error) { return nil, nil }

// describe runs once the process has been released, and sets o.process.Inventory. s may be nil.
func (s *stock) describe(*namer, *outcome) {}
