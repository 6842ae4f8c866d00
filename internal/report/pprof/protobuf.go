package pprof

import "encoding/binary"

// A message is an encoded protocol buffer, with only the two wire types that pprof uses. The package
// github.com/google/pprof/profile is not used because it compiles two dozen regular expressions at every start-up.
type message []byte

const (
	varintField = 0
	lengthField = 2
)

func (m message) number(field int, value uint64) message {
	if value == 0 {
		return m
	}
	return binary.AppendUvarint(binary.AppendUvarint(m, uint64(field<<3|varintField)), value)
}

func (m message) bytes(field int, data []byte) message {
	m = binary.AppendUvarint(m, uint64(field<<3|lengthField))
	return append(binary.AppendUvarint(m, uint64(len(data))), data...)
}

func (m message) numbers(field int, values []uint64) message {
	packed := make([]byte, 0, 2*len(values))
	for _, value := range values {
		packed = binary.AppendUvarint(packed, value)
	}
	return m.bytes(field, packed)
}
