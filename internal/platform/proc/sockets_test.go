package proc

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSocketTables(t *testing.T) {
	const tcp6 = `  sl  local_address remote_address st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode
   0: 00000000000000000000000001000000:0050 00000000000000000000000000000000:0000 0A 0:0 00:0 0 0 0 71 1
   1: 0000000000000000FFFF00000100007F:0050 B80D0120000000000000000002000000:15B3 01 0:0 00:0 0 0 0 72 1
`
	require.Equal(t, map[uint64]string{71: "[::1]:80", 72: "[::ffff:127.0.0.1]:80 <-> [2001:db8::2]:5555"},
		parseSockets(tcp6, false))

	const local = `Num       RefCount Protocol Flags    Type St Inode Path
0000000000000000: 00000002 00000000 00010000 0001 01    81 /run/my door
0000000000000000: 00000003 00000000 00000000 0001 03    82
`
	require.Equal(t, map[uint64]string{81: "/run/my door", 82: ""}, parseSockets(local, true))
}
