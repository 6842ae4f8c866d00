package ci

import (
	"encoding/xml"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

func misuse(t *testing.T) string { return compile(t, "misuse.cc", "-w", "-pthread") }

// beside runs one command line under Valgrind and under the stand-in, which must give the same status and output.
func beside(t *testing.T, arguments ...string) (want, got rig.Result) {
	t.Helper()
	want = in(rig.Directory(t), append([]string{testenv.Program(t, "valgrind")}, arguments...)...).Run(t)
	return want, requireStatus(t, want.Status, standIn(t, arguments...).Run(t))
}

// unshared matches, beyond [incidental], the block's address, the place of a suppression, and the allocations of the
// runtimes, which only Valgrind makes them free.
var unshared = regexp.MustCompile(`Address 0x[0-9a-f]+| /\S+/supp:\d+|total heap usage.*`)

func TestErrorsReadAsValgrindsDo(t *testing.T) {
	program := misuse(t)
	supp := write(t, rig.Directory(t), "supp", "{\nhush\nMemcheck:Free\nfun:free\nfun:*mismatch*\n}\n")
	for _, line := range []string{
		"--error-exitcode=9 PROGRAM twice inside mismatch",
		"--error-exitcode=9 --leak-check=no PROGRAM after freed",
		"-q -s --error-markers=BEGIN,END PROGRAM mismatch twice after",
		"-s --suppressions=" + supp + " PROGRAM mismatch twice",
		"--num-callers=1 PROGRAM inside mismatch twice",
		"--show-mismatched-frees=no --error-exitcode=9 PROGRAM mismatch",
	} {
		t.Run(strings.ReplaceAll(line, supp, "FILE"), func(t *testing.T) {
			t.Parallel()
			want, got := beside(t, strings.Fields(strings.Replace(line, "PROGRAM", program, 1))...)
			require.Equal(t, want.Stdout, got.Stdout)
			same := func(log string) string { return incidental.ReplaceAllString(unshared.ReplaceAllString(log, ""), "") }
			require.Equal(t, same(want.Stderr), same(got.Stderr))
		})
	}
}

type xmlErrors struct {
	Errors []struct {
		Kind      string   `xml:"kind"`
		What      string   `xml:"what"`
		Remarks   []string `xml:"auxwhat"`
		Functions []string `xml:"stack>frame>fn"`
		Entry     string   `xml:"suppression>skind"`
	} `xml:"error"`
	Counts []int `xml:"errorcounts>pair>count"`
}

func parseErrors(t *testing.T, document string) (parsed xmlErrors) {
	t.Helper()
	require.NoError(t, xml.Unmarshal([]byte(unshared.ReplaceAllString(document, "")), &parsed))
	slices.Sort(parsed.Counts)
	return parsed
}

func TestErrorsInXMLAreValgrinds(t *testing.T) {
	want, got := beside(t, "-q", "--xml=yes", "--xml-fd=2", "--gen-suppressions=all", misuse(t), "twice", "mismatch", "after", "freed")
	require.Len(t, parseErrors(t, want.Stderr).Errors, 5)
	require.Contains(t, got.Stderr, "free'd</auxwhat>")
	require.Equal(t, parseErrors(t, want.Stderr), parseErrors(t, got.Stderr))
}

func TestEachMisuseIsAnError(t *testing.T) {
	program := misuse(t)
	for mistake, words := range map[string]string{
		"twice":    `Invalid free\(\).*0 bytes inside a block of size 40 free'd.*Block was alloc'd at`,
		"inside":   `Invalid free\(\).*1,008 bytes inside a block of size 2,000 alloc'd`,
		"local":    `Invalid free\(\).*is on thread 1's stack`,
		"global":   `Invalid free\(\).*16 bytes inside data symbol "\w*table"`,
		"mismatch": `Mismatched free\(\).*4 errors from 2 contexts`,
		"smaller":  `Mismatched free\(\).*of size 24 alloc'd.*The size given to delete was 8`,
		"after":    `Invalid write of size.*0 bytes after a block of size 32 alloc'd`,
		"before":   `Invalid write of size 1.*1 bytes before a block of size 32 alloc'd`,
		"freed":    `Invalid read of size 8.*8 bytes inside a block of size 32 free'd`,
		"thread":   `Thread 2:\n==\d+== Invalid free`,
		"unseen":   `Invalid write of size 1\n==\d+== +at .*alloc'd.*noticed at exit.*2 errors from 2 contexts`,
		"fork":     `Invalid free\(\).*1 errors from 1 contexts.*0 errors from 0 contexts`,
	} {
		t.Run(mistake, func(t *testing.T) {
			t.Parallel()
			result := requireStatus(t, 9, standIn(t, "--error-exitcode=9", program, mistake).Run(t))
			require.Equal(t, "went on\n", result.Stdout)
			require.Regexp(t, "(?s)"+words, result.Stderr)

			log := standIn(t, "-q", "--gen-suppressions=all", program, mistake).Run(t).Stderr
			entries := write(t, rig.Directory(t), "supp", regexp.MustCompile(`(?m)^==.*\n`).ReplaceAllString(log, ""))
			require.Empty(t, requireStatus(t, 0, strict(t, "-q", "--suppressions="+entries, program, mistake).Run(t)).Stderr)
		})
	}
}

func TestErrorsOutlastTheirProcess(t *testing.T) {
	program := misuse(t)
	died := strict(t, program, "twice", "abort").Run(t)
	require.Equal(t, syscall.SIGABRT, died.Signal)
	require.Regexp(t, `(?s)Invalid free.*signal 6 \(SIGABRT\).*LEAKS NOT CHECKED.*ERROR SUMMARY: 1 errors`, died.Stderr)
	require.NotContains(t, died.Stderr, "LEAK SUMMARY")
	died = strict(t, program, "null").Run(t)
	require.Equal(t, syscall.SIGSEGV, died.Signal)
	require.Regexp(t, `(?s)Invalid write of size 4.*write_nowhere.*Address 0x0 is not stack'd.*signal 11`, died.Stderr)
	require.Contains(t, requireStatus(t, 9, strict(t, "sh", "-c", `"$0" twice abort; true`, program).Run(t)).Stderr, "Invalid free")
	require.Contains(t, requireStatus(t, 9, strict(t, program, "twice", "exec").Run(t)).Stderr, "Invalid free")
}

func TestLeaksOnly(t *testing.T) {
	program := misuse(t)
	for _, command := range []rig.Command{
		strict(t, "-q", "--leaks-only=yes", program, "mismatch", "freed"),
		strict(t, "-q", "--memtrack:leaks-only=yes", program, "mismatch", "freed"),
		strict(t, "-q", program, "mismatch", "freed").With("MEMTRACK_LEAKS_ONLY=1"),
	} {
		require.Regexp(t, `^==\d+== memtrack: there were bad frees;.*\n$`, requireStatus(t, 0, command.Run(t)).Stderr)
	}
	requireStatus(t, 9, strict(t, "--leaks-only=no", program, "freed").With("MEMTRACK_LEAKS_ONLY=yes").Run(t))
	requireStatus(t, 9, strict(t, "--leaks-only=yes", compile(t, "kinds.c")).Run(t))
	require.Contains(t, requireStatus(t, 1, strict(t, program).With("MEMTRACK_LEAKS_ONLY=maybe").Run(t)).Stderr, "MEMTRACK_LEAKS_ONLY")
}

func TestDescriptorsAreListedAsValgrindDoes(t *testing.T) {
	program := misuse(t)
	// The first frame is in libc for Valgrind, and the two name the test's own pipes and files differently.
	opener := regexp.MustCompile(`(?m)at 0x.*|(descriptor [12]):.*`)
	same := func(log string) string { return incidental.ReplaceAllString(opener.ReplaceAllString(log, "$1"), "") }
	for _, line := range []string{"--track-fds=yes PROGRAM open", "--track-fds=all PROGRAM open", "--track-fds=yes PROGRAM"} {
		want, got := beside(t, strings.Fields("-q "+strings.Replace(line, "PROGRAM", program, 1))...)
		require.Equal(t, same(want.Stderr), same(got.Stderr), line)
	}
}

func TestDescriptorsAreErrorsOnRequest(t *testing.T) {
	program := misuse(t)
	require.Empty(t, requireStatus(t, 0, strict(t, "-q", program, "open").Run(t)).Stderr)
	require.Regexp(t, `(?s)add --fd-errors=yes.*8 open \(3 std\).*descriptor 3: /dev/null`,
		requireStatus(t, 0, strict(t, "-q", "--track-fds=yes", program, "open").Run(t)).Stderr)
	require.Contains(t, requireStatus(t, 9, strict(t, "--track-fds=yes", program, "open").With("MEMTRACK_FD_ERRORS=1").Run(t)).Stderr,
		"5 errors from 4 contexts")

	inherits := in(rig.Directory(t), "sh", "-c", `memtrack-valgrind --track-fds=all --fd-errors=yes --error-exitcode=9 "$0" 7</dev/null`, program)
	require.Regexp(t, `descriptor 7: /dev/null\n.*<inherited from parent>`, requireStatus(t, 0, inherits.Run(t)).Stderr)

	command := standIn(t, "--xml=yes", "--xml-file=xml", "--track-fds=yes", "--fd-errors=yes", program, "open")
	require.Contains(t, command.Run(t).Stderr, "FILE DESCRIPTORS")
	require.Equal(t, "FdNotClosed", parseErrors(t, rig.ReadFile(t, command.Dir, "xml")).Errors[0].Kind)
}

func TestCTestClassesErrors(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "cmake")
	testenv.Program(t, "ctest")
	dir := rig.Directory(t)
	write(t, dir, "CMakeLists.txt", "cmake_minimum_required(VERSION 3.20)\nproject(misuse NONE)\ninclude(CTest)\n"+
		"add_test(NAME misuse COMMAND "+misuse(t)+" twice mismatch after before freed)\n")
	output := shell(t, dir, 0, `cmake -B build -DMEMORYCHECK_COMMAND="$(command -v memtrack-valgrind)" && ctest --test-dir build -T memcheck`)
	_, results, _ := strings.Cut(output, "Memory checking results:\n")
	// CTest's names for an invalid write and an invalid read are the last two.
	require.Equal(t, "FIM - 1\nMismatched deallocation - 2\nIPW - 2\nUninitialized Memory Read - 1", strings.TrimSpace(results))
}

func TestAnEntryCoversLaterErrorsFromOtherDeepCallers(t *testing.T) {
	program := compile(t, "two_callers.c", "-w", "-O0")
	for caller, status := range map[string]int{"first": 0, "second": 9} {
		supp := write(t, rig.Directory(t), "supp", "{\nhush\nMemcheck:Free\nfun:free\n...\nfun:"+caller+"\n}\n")
		want, _ := beside(t, "--error-exitcode=9", "--suppressions="+supp, program)
		require.Equal(t, status, want.Status, caller)
	}
}
