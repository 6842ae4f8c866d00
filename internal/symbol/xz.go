package symbol

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/bits"

	"github.com/ulikunitz/xz/lzma"
)

var errNotPlainXZ = errors.New("not an xz stream of LZMA2 blocks")

// unpackXZ decompresses an xz stream, up to limit bytes. It does not use package xz, because that imports
// crypto/sha256, which links 32 MiB of static data into every host of the library.
func unpackXZ(stream []byte, limit int64) ([]byte, error) {
	const headerBytes, checkAt, lzma2Filter = 12, 7, 0x21
	if len(stream) < headerBytes || !bytes.HasPrefix(stream, []byte("\xfd7zXZ\x00")) {
		return nil, errNotPlainXZ
	}
	checkBytes := []int{0, 4, 4, 4, 8, 8, 8, 16, 16, 16, 32, 32, 32, 64, 64, 64}[stream[checkAt]&15]
	var output bytes.Buffer
	// A zero in the place of a block header's size starts the index.
	for at := headerBytes; at >= len(stream) || stream[at] != 0; {
		if at >= len(stream) || at+4*(int(stream[at])+1) > len(stream) {
			return nil, io.ErrUnexpectedEOF
		}
		header := stream[at:][:4*(int(stream[at])+1)]
		filter := header[2:]
		for range bits.OnesCount8(header[1] >> 6) { // These flags announce the two optional sizes.
			_, length := binary.Uvarint(filter)
			filter = filter[max(length, 0):]
		}
		properties, found := bytes.CutPrefix(filter, []byte{lzma2Filter, 1})
		if header[1]&3 != 0 || !found || len(properties) == 0 {
			return nil, errNotPlainXZ
		}
		dictionary, err := lzma.DecodeDictCap(properties[0])
		if err != nil {
			return nil, err
		}
		input := bytes.NewReader(stream[at+len(header):])
		block, err := lzma.Reader2Config{DictCap: int(min(dictionary, limit))}.NewReader2(input)
		if err != nil {
			return nil, err
		}
		if _, err := output.ReadFrom(io.LimitReader(block, limit-int64(output.Len()))); err != nil {
			return nil, err
		}
		at = (len(stream)-input.Len()+3)&^3 + checkBytes
	}
	return output.Bytes(), nil
}
