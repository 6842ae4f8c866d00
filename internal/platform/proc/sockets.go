package proc

import (
	"encoding/binary"
	"encoding/hex"
	"net/netip"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// socketTables gives the file in /proc/PID/net that lists the sockets of a protocol, by the kernel's name for that.
var socketTables = map[string]string{
	"TCP": "tcp", "TCPv6": "tcp6", "UDP": "udp", "UDPv6": "udp6", "UNIX": "unix", "UNIX-STREAM": "unix",
}

// Sockets describes the sockets of one process. It reads each of the kernel's tables once, if it needs to.
type Sockets struct {
	listed int
	// addresses is indexed by table and then by inode.
	addresses map[string]map[uint64]string
}

// Sockets returns those of the process.
func (v *Viewer) Sockets() *Sockets { return &Sockets{Listed(v.TID), map[string]map[uint64]string{}} }

// Describe returns a socket's protocol and addresses, such as "TCP 127.0.0.1:80 <-> 127.0.0.1:5555", as far as they
// are known.
func (s *Sockets) Describe(number int, inode uint64) string {
	name := make([]byte, 32)
	length, err := unix.Getxattr(path(s.listed, "fd/"+strconv.Itoa(number)), "system.sockprotoname", name)
	if err == nil {
		protocol := strings.TrimRight(string(name[:length]), "\x00")
		return strings.TrimSpace(protocol + " " + s.table(socketTables[protocol])[inode])
	}
	// The tables stay readable when the links are hidden.
	for _, protocol := range []string{"UNIX", "TCP", "TCPv6", "UDP", "UDPv6"} {
		if address, found := s.table(socketTables[protocol])[inode]; found {
			return strings.TrimSpace(protocol + " " + address)
		}
	}
	return ""
}

func (s *Sockets) table(name string) map[uint64]string {
	if name != "" && s.addresses[name] == nil {
		s.addresses[name] = parseSockets(string(readFile(path(s.listed, "net/"+name))), name == "unix")
	}
	return s.addresses[name]
}

// parseSockets returns the addresses in a table, by inode.
func parseSockets(text string, isUnix bool) map[uint64]string {
	const local, remote, unixInode, internetInode = 1, 2, 6, 9
	addresses := map[uint64]string{}
	for line := range strings.Lines(text) {
		var inode, address string
		switch fields := strings.Fields(line); {
		case isUnix && len(fields) > unixInode:
			inode, address = fields[unixInode], strings.Join(fields[unixInode+1:], " ")
		case !isUnix && len(fields) > internetInode:
			inode, address = fields[internetInode], parseEndpoint(fields[local]).String()
			if peer := parseEndpoint(fields[remote]); peer.Port() != 0 {
				address += " <-> " + peer.String()
			}
		}
		if number, err := strconv.ParseUint(inode, 10, 64); err == nil {
			addresses[number] = address
		}
	}
	return addresses
}

// parseEndpoint reads text such as "0100007F:0050". The kernel prints each four bytes of the address as one number.
func parseEndpoint(text string) netip.AddrPort {
	host, port, _ := strings.Cut(text, ":")
	bytes, _ := hex.DecodeString(host)
	for i := 0; i+4 <= len(bytes); i += 4 {
		binary.NativeEndian.PutUint32(bytes[i:], binary.BigEndian.Uint32(bytes[i:]))
	}
	address, _ := netip.AddrFromSlice(bytes)
	number, _ := strconv.ParseUint(port, 16, 16)
	return netip.AddrPortFrom(address, uint16(number))
}
