package released

import (
	"fmt"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

// startWaiting starts a line that ends in the scene "wait". It returns a function that runs lines in which the words PID,
// MEMBER, GLOBAL and LOCAL stand for what the program printed.
func (s *session) startWaiting(line string) (ask func(lines ...string)) {
	process := s.command(line).NeedsPtrace(s.t).Start(s.t)
	process.Stdout.Await(s.t, "\n")
	var pid, member, global, local uint64
	_, err := fmt.Sscan(process.Stdout.String(), &pid, &member, &global, &local)
	require.NoError(s.t, err)
	hex := func(address uint64) string { return fmt.Sprintf("%#x", address) }
	values := strings.NewReplacer("PID", fmt.Sprint(pid), "MEMBER", hex(member), "GLOBAL", hex(global), "LOCAL", hex(local))
	ownPID := regexp.MustCompile(fmt.Sprintf(`((?:thread|process|whatis) |"thread": )%d\b`, pid))
	s.normalize = func(text string) string { return s.normalizeLive(ownPID.ReplaceAllString(text, "${1}PID")) }
	return func(lines ...string) {
		for _, line := range lines {
			s.record(line, s.command(values.Replace(line)).Run(s.t))
		}
	}
}

func TestARunningProcessIsDescribedAsItWas(t *testing.T) {
	s := newLiveSession(t)
	ask := s.startWaiting("collect run --suppressions shop.supp -- bin/shop leaks keep pool grow actors wait")
	ask(
		"collect snapshot PID",
		"collect snapshot PID --show all --max-entries 2 --report folded",
		"collect why PID",
		"collect why PID new_order --max-entries 2",
		"collect why PID MEMBER --report text=- --report json=why.json",
		"collect why PID 0x10",
		"collect whatis PID MEMBER",
		"collect whatis PID GLOBAL",
		"collect whatis PID GLOBAL --report json",
		"collect whatis PID LOCAL",
		"collect whatis PID 0x10",
	)
	s.showJSON("why.json")
	s.compare("live-running")
}

func TestAListenerReportsWhatItDid(t *testing.T) {
	s := newLiveSession(t)
	listener := s.command("collect listen --socket socket").Start(t)
	listener.Stderr.Await(t, "\n")
	tracked := "LD_PRELOAD=libmemtrack.so MEMTRACK_SOCKET=" + s.path("socket")
	s.run(tracked + " bin/shop config coupon")
	listener.Stderr.Await(t, "Next: ")
	listener.Signal(t, syscall.SIGTERM)
	s.record("collect listen", listener.Wait(t))
	s.compare("live-listen")
}

func TestATerminalGetsTheColoursThatItDid(t *testing.T) {
	script := testenv.Program(t, "script")
	s := newSession(t)
	for _, line := range []string{
		"report stored/rich.mtrk --show all --max-entries 3", "report stored/sampled.mtrk", "report stored/clean.mtrk",
		"report stored/incomplete.mtrk", "report stored/error.mtrk", "report stored/inventory.mtrk",
		"report stored/accesses.mtrk", "diff stored/plain.mtrk stored/grown.mtrk --max-growth 5 --max-entries 2",
	} {
		command := rig.Command{Argv: []string{script, "-qec", `"$COLLECT" ` + line, "/dev/null"}, Dir: s.directory}
		result := command.With("COLLECT="+rig.Product("collect"), "SHELL=/bin/sh", "TERM=xterm", "NO_COLOR=").Run(t)
		result.Stdout = strings.NewReplacer("\r", "", "\x1b", `\e`).Replace(result.Stdout)
		s.record("collect "+line, result)
	}
	s.compare("terminal")
}
