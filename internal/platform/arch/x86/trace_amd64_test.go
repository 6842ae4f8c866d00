package x86_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"memtrack/internal/analysis/place"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/arch/x86"
	"memtrack/internal/platform/libc"
	"memtrack/internal/platform/proc"
	"memtrack/internal/symbol"
	"memtrack/internal/testenv"
	"memtrack/wire"
)

// trace steps through a program from its first trap to its second, and returns its state before each instruction.
func trace(t *testing.T, program string) (samples []arch.Sample, memory *place.Map) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	command := exec.Command(program)
	command.Env, command.SysProcAttr = []string{"LD_BIND_NOW=1"}, &syscall.SysProcAttr{Ptrace: true}
	testenv.PtraceChild(t)
	require.NoError(t, command.Start())
	defer func() { _, _ = command.Process.Kill(), command.Wait() }()
	pid := command.Process.Pid
	await := func(err error) {
		require.NoError(t, err)
		var status unix.WaitStatus
		_, err = unix.Wait4(pid, &status, 0, nil)
		require.NoError(t, err)
		require.Equal(t, unix.SIGTRAP, status.StopSignal())
	}
	await(nil)
	await(unix.PtraceCont(pid, 0))

	listing, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid))
	require.NoError(t, err)
	mappings, err := proc.ParseMaps(listing)
	require.NoError(t, err)
	resolver := symbol.NewResolver(symbol.Config{})
	memory = place.New(libc.Of(new(wire.Layout)), func(m *proc.Mapping) *symbol.Object { return resolver.Open(m.Path, "", m.Path) })
	memory.Update(mappings)
	t.Cleanup(memory.Release)
	contents, err := os.Open(fmt.Sprintf("/proc/%d/mem", pid))
	require.NoError(t, err)
	defer func() { require.NoError(t, contents.Close()) }()

	for {
		var r unix.PtraceRegs
		require.NoError(t, unix.PtraceGetRegs(pid, &r))
		module, stack := memory.Module(r.Rip), make([]byte, 256)
		const trap = 0xcc
		if module.Object.Code(r.Rip-module.Bias, 1)[0] == trap {
			return samples, memory
		}
		filled, _ := contents.ReadAt(stack, int64(r.Rsp))
		registers := &arch.Registers{PC: r.Rip, Flags: r.Eflags, General: [16]uint64{
			r.Rax, r.Rdx, r.Rcx, r.Rbx, r.Rsi, r.Rdi, r.Rbp, r.Rsp, r.R8, r.R9, r.R10, r.R11, r.R12, r.R13, r.R14, r.R15,
		}}
		samples = append(samples, arch.Sample{Registers: registers, Stack: stack[:filled], Bias: module.Bias})
		await(unix.PtraceSingleStep(pid))
	}
}

// A timer could land on any instruction of a real run. Whatever is recovered there must be what the processor then did.
func TestNoAddressIsMadeUp(t *testing.T) {
	testenv.Slow(t)
	for _, build := range []string{"gcc -O0", "gcc -O2", "gcc -Os -no-pie -fstack-protector-all", "gcc -O3 -march=native", "clang -O0", "clang -O2"} {
		t.Run(build, func(t *testing.T) {
			words, program := strings.Fields(build), filepath.Join(t.TempDir(), "mixed")
			messages, err := exec.Command(testenv.Program(t, words[0]), append(words[1:], "testdata/mixed.c", "-o", program)...).CombinedOutput()
			require.NoError(t, err, "%s", messages)
			samples, memory := trace(t, program)

			codes := map[*place.Module]*x86.Code{}
			codeAt := func(pc uint64) *x86.Code {
				module := memory.Module(pc)
				if codes[module] == nil {
					codes[module] = x86.NewCode(module.Object)
				}
				return codes[module]
			}
			// A repeated instruction takes many steps, which share an index in made.
			var made [][]arch.Access
			index := make([]int, len(samples))
			for n, s := range samples {
				if n == 0 || s.PC != samples[n-1].PC {
					made = append(made, nil)
				}
				index[n] = len(made) - 1
				accesses, decoded := codeAt(s.PC).AccessesAt(s)
				require.True(t, decoded, "%#x in %s", s.PC-s.Bias, memory.Module(s.PC).Path)
				made[index[n]] = append(made[index[n]], accesses...)
			}
			happens := func(a arch.Access, from, to int) bool {
				return slices.ContainsFunc(slices.Concat(made[from:to]...), func(b arch.Access) bool {
					return a.PC == b.PC && a.Address == b.Address && a.Store == b.Store
				})
			}
			var r arch.Recovery
			charged := 0
			for step, n := range index {
				if n < x86.StepsBack || n >= len(made)-x86.StepsForward {
					continue
				}
				s := samples[step]
				codeAt(s.PC).Recover(s, &r)
				for at, a := range r.Seen {
					if at < r.Ahead && !happens(a, n-x86.StepsBack, n) || at >= r.Ahead && !happens(a, n, n+x86.StepsForward) {
						t.Fatalf("at %#x in %s, %+v is never made", s.PC-s.Bias, memory.Module(s.PC).Path, a)
					}
				}
				if r.Charged.Known {
					charged++
					require.True(t, happens(r.Charged, n-x86.StepsBack, n+x86.StepsForward), "at %#x in %s", s.PC-s.Bias, memory.Module(s.PC).Path)
				}
			}
			require.Greater(t, charged, len(samples)/2)
		})
	}
}

// One wrong length would put the rest of a function out of step.
func TestInstructionsAreAsLongAsObjdumpSays(t *testing.T) {
	testenv.Slow(t)
	library, err := exec.Command("gcc", "-print-file-name=libc.so.6").Output()
	require.NoError(t, err)
	listing, err := exec.Command(testenv.Program(t, "objdump"), "-d", "-j", ".text", "--insn-width=15", strings.TrimSpace(string(library))).Output()
	require.NoError(t, err)
	var all, unknown int
	for line := range strings.Lines(string(listing)) {
		columns := strings.Split(line, "\t")
		// objdump joins fwait to the instruction after it.
		if len(columns) != 3 || strings.HasPrefix(columns[1], "9b ") {
			continue
		}
		var code []byte
		for _, digits := range strings.Fields(columns[1]) {
			value, err := strconv.ParseUint(digits, 16, 8)
			require.NoError(t, err)
			code = append(code, byte(value))
		}
		all++
		if i, ok := x86.Decode(append(slices.Clip(code), make([]byte, 15)...), 0); !ok {
			unknown++
		} else if int(i.Length) != len(code) {
			t.Errorf("%d bytes for %s", i.Length, line)
		}
	}
	require.Less(t, unknown, all/1000)
}
