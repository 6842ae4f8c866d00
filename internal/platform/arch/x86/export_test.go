package x86

import "memtrack/internal/platform/arch"

const StepsBack, StepsForward = stepsBack, stepsForward

// AccessesAt returns the accesses of the sample's own instruction, and whether that could be decoded.
func (c *Code) AccessesAt(s arch.Sample) ([]arch.Access, bool) {
	i, m := c.at(s.PC-s.Bias), machine{bias: s.Bias}
	for number, bits := range s.General {
		m.registers[number] = known(bits)
	}
	var sides arch.Recovery
	if i != nil && i.use != unused {
		new(Code).sideOf(&m, i, &sides)
	}
	return sides.Seen, i != nil
}
