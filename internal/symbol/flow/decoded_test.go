package flow

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"memtrack/internal/base/span"
)

// segment is a module with one function, which starts in the middle of a page.
type segment struct {
	Module
	code []byte
}

const segmentStart = 10*pageSize + 100

func (s segment) Code(address uint64, size int) []byte {
	if address < segmentStart || address-segmentStart > uint64(len(s.code)) {
		return nil
	}
	rest := s.code[address-segmentStart:]
	return rest[:min(size, len(rest))]
}

func (s segment) extent(address uint64) (span.Range, bool) {
	if function := (span.Range{Start: segmentStart, End: segmentStart + uint64(len(s.code))}); function.Contains(address) {
		return function, true
	}
	return span.Range{}, false
}

func TestInstructionsAreTheSameAcrossPagesAndAfterATrim(t *testing.T) {
	const count, add = 3 * usualDecoded, "\x48\x81\xc3\x01\x02\x03\x04" // add rbx, 0x04030201
	code := newDecodedCode(segment{code: bytes.Repeat([]byte(add), count)})
	for range 2 {
		for n := range uint64(count) {
			code.trim()
			address := segmentStart + n*uint64(len(add))
			want, _ := decode([]byte(add), address)
			require.Equal(t, &want, code.instructionAt(address))
			require.Same(t, code.instructionAt(address), code.instructionAt(address))
		}
	}
	assert.Nil(t, code.instructionAt(segmentStart+count*uint64(len(add))))
	assert.LessOrEqual(t, code.instructions.Len(), usualDecoded+2)
}

func TestTheRouteThroughALongFunctionIsKeptForTheNextTrace(t *testing.T) {
	const length = 3 * usualDecoded
	module := segment{code: bytes.Repeat([]byte{0x90}, length)}
	tracer := NewTracer(module, module.extent)
	require.Len(t, tracer.routeTo(segmentStart+length-1), length)
	tracer.trim()
	assert.Equal(t, length, tracer.instructions.Len())
}

func TestATraceReusesTheMemoryOfTheOneBefore(t *testing.T) {
	// The function calls through rbx, branches 12 times, and returns what it got.
	module := segment{code: bytes.Join([][]byte{{0xff, 0xd3}, bytes.Repeat([]byte{0x72, 0x01, 0x90}, 12), {0xc3}}, nil)}
	tracer := NewTracer(module, module.extent)
	allocations := testing.AllocsPerRun(10, func() {
		if fate := tracer.Fate(segmentStart, 0, AsResult(), Contract{}); fate.Outcomes != Returned {
			t.Errorf("the outcomes are %b", fate.Outcomes)
		}
	})
	assert.Less(t, allocations, 10.0)
}
