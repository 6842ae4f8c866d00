// Package corpus runs the programs that carry their expected result in a header comment:
//
//	// cflags: FLAGS                             the default is -O1 -g
//	// expect: KIND BYTES BLOCKS in FUNCTION     or "expect: none"
//	// plugin: yes                               also built with -DPLUGIN as a library, whose path is argv[1]
//	// linked: yes                               that library is linked instead
//	// gcc only: REASON                          clang cannot compile it
//	// never busy: REASON                        it cannot make many more allocations first
//
// Those of test/c/behaviour must also print "ok", which they do only if memtrack is invisible.
package corpus

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

type program struct {
	source, text string
}

func programs(t *testing.T, folder string) (list []program) {
	paths, err := filepath.Glob(rig.Repository("test", "c", folder, "*.c*"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		list = append(list, program{filepath.Join(folder, filepath.Base(path)), string(text)})
	}
	return list
}

func (p program) header(key string) (values []string) {
	for _, match := range regexp.MustCompile(`(?m)^// `+key+`: *(.*?) *$`).FindAllStringSubmatch(p.text, -1) {
		values = append(values, match[1])
	}
	return values
}

// build links the program with any further sources.
func (p program) build(t *testing.T, c, cxx string, sources ...string) (argv []string) {
	compiler := c
	if strings.HasSuffix(p.source, ".cc") {
		compiler = cxx
	}
	flags := strings.Fields(strings.ReplaceAll(append(p.header("cflags"), "-O1 -g")[0], "'", ""))
	flags = append(flags, "-ldl", "-lrt") // Before glibc 2.34, dlopen and timers are not in libc.
	if compiler == "g++" {
		flags = slices.Insert(flags, 0, "-std=gnu++17") // This is the default from gcc 11 on.
	}
	if compiler == "clang++" {
		flags = append(flags, "-std=c++17", "-fsized-deallocation") // These are the defaults of g++.
	}
	shared := slices.Concat(flags, []string{"-DPLUGIN", "-shared", "-fPIC"})
	flags = append(flags, sources...)
	if p.header("plugin") == nil {
		return []string{rig.CompileWith(t, compiler, p.source, flags...)}
	}
	plugin := rig.CompileWith(t, compiler, p.source, shared...)
	if p.header("linked") != nil {
		return []string{rig.CompileWith(t, compiler, p.source, append(flags, "-Wl,--no-as-needed", plugin)...)}
	}
	executable := rig.CompileWith(t, compiler, p.source, flags...)
	beside := filepath.Join(filepath.Dir(executable), "libplugin.so")
	require.NoError(t, os.Rename(plugin, beside))
	return []string{executable, beside}
}

func (p program) check(t *testing.T, result rig.Result) {
	expected := slices.DeleteFunc(p.header("expect"), func(line string) bool { return line == "none" })
	status := 0
	if slices.ContainsFunc(expected, func(line string) bool { return !strings.HasPrefix(line, "possible") }) {
		status = 23
	}
	if strings.HasPrefix(p.source, "behaviour") {
		require.Equal(t, "ok\n", result.Stdout, result.Stderr)
	}
	// Some of the programs kill children of their own.
	require.NotNil(t, result.Report, result.Stderr)
	result.Report.Leaks = slices.DeleteFunc(result.Report.Leaks, func(leak model.Leak) bool { return leak.Kind == model.Unfreed })
	result.Expect(t, status, expected...)
}

func each(t *testing.T, folder string, test func(*testing.T, program)) {
	for i, p := range programs(t, folder) {
		t.Run(filepath.Base(p.source), func(t *testing.T) {
			// The names are sorted by topic, so under -short every fourth program covers most topics.
			if i%4 != 0 {
				testenv.Slow(t)
			}
			t.Parallel()
			test(t, p)
		})
	}
}

func checkEachWay(t *testing.T, p program, argv []string) {
	rig.EachWay(t, func(t *testing.T, way func(testing.TB, ...string) rig.Command) { p.check(t, way(t, argv...).Run(t)) })
	// These are the checks of --strict. Some of the programs do leave descriptors and mappings behind.
	t.Run("guarded", func(t *testing.T) {
		flags := []string{"--fail-on", "bad-access,bad-free", "--show", "descriptor,mapping,thread"}
		p.check(t, rig.Collect(t, append(flags, argv...)...).Run(t))
	})
}

func TestLeaks(t *testing.T) {
	each(t, "leaks", func(t *testing.T, p program) {
		argv := p.build(t, "gcc", "g++")
		checkEachWay(t, p, argv)
		t.Run("sampled raises no false alarm", func(t *testing.T) {
			result := rig.Collect(t, append([]string{"--sample", "16", "--seed", "1"}, argv...)...).Run(t)
			require.Zero(t, result.Status, result.Stderr)
			for _, line := range result.Leaks(t) {
				if fields := strings.Fields(line); fields[0] != string(model.Unfreed) {
					require.Regexp(t, `(?m)^// expect: (definite|indirect) .* in `+fields[4]+`$`, p.text, line)
				}
			}
		})
	})
}

// Few of the programs allocate enough by themselves for their blocks to be young.
func TestInABusyProcess(t *testing.T) {
	testenv.Slow(t)
	start := rig.Compile(t, "young/start_busy.c", "-c", "-fPIC")
	for _, folder := range []string{"leaks", "behaviour"} {
		each(t, folder, func(t *testing.T, p program) {
			if p.header("never busy") == nil {
				p.check(t, rig.Collect(t, p.build(t, "gcc", "g++", start)...).Run(t))
			}
		})
	}
}

func TestLeaksWithClang(t *testing.T) {
	testenv.Slow(t)
	each(t, "leaks", func(t *testing.T, p program) {
		if p.header("gcc only") == nil {
			p.check(t, rig.Collect(t, p.build(t, "clang", "clang++")...).Run(t))
		}
	})
}

func TestBehaviour(t *testing.T) {
	each(t, "behaviour", func(t *testing.T, p program) {
		argv := p.build(t, "gcc", "g++")
		checkEachWay(t, p, argv)
		t.Run("sampled", func(t *testing.T) {
			p.check(t, rig.Collect(t, append([]string{"--sample", "4K"}, argv...)...).Run(t))
		})
	})
}
