package serve

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"
)

const loopback = "127.0.0.1"

// splitAddress parses PORT, :PORT or HOST:PORT. The host is loopback unless the user names another.
func splitAddress(address string) (host, port string, err error) {
	port = address
	if strings.Contains(address, ":") {
		host, port, err = net.SplitHostPort(address)
	}
	if _, badPort := strconv.ParseUint(port, 10, 16); err != nil || badPort != nil {
		return "", "", fmt.Errorf("--http: %q is not a port or HOST:PORT; "+
			"write 6060 for this machine alone, or 0.0.0.0:6060 for all", address)
	}
	if host == "" || strings.EqualFold(host, "localhost") {
		host = loopback
	}
	return host, port, nil
}

func listen(host, port string) (net.Listener, error) {
	// For 0.0.0.0, plain "tcp" would open every IPv6 address as well.
	network := "tcp"
	if ip, err := netip.ParseAddr(host); err == nil && ip.Is4() {
		network = "tcp4"
	}
	address := net.JoinHostPort(host, port)
	listener, err := net.Listen(network, address)
	if call, ok := errors.AsType[*os.SyscallError](err); ok {
		err = call.Err
	}
	if err != nil {
		return nil, fmt.Errorf("cannot serve HTTP on %q: %w; choose another --http", address, err)
	}
	return listener, nil
}

// namesThisMachine guards against DNS rebinding, in which a web page points its own domain at loopback and reads what
// the browser fetches from there. It accepts only the values of Host that such a page cannot have.
func namesThisMachine(requested, configured string) bool {
	if host, _, err := net.SplitHostPort(requested); err == nil {
		requested = host
	}
	requested = strings.TrimSuffix(strings.Trim(requested, "[]"), ".")
	_, err := netip.ParseAddr(requested)
	return err == nil || requested == "" ||
		strings.EqualFold(requested, "localhost") || strings.EqualFold(requested, configured)
}
