package owners

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

func compileModule(t *testing.T, source string, flags ...string) string {
	t.Helper()
	module := rig.Compile(t, source, append(flags, "-shared", "-fPIC")...)
	return install(t, module, module+".so")
}

// requireOnlyTheHostLeaks checks that a run passed although its host lost blocks.
func requireOnlyTheHostLeaks(t *testing.T, command rig.Command) {
	t.Helper()
	result := command.Succeed(t)
	require.Equal(t, model.Clean, result.Report.Verdict, result.Stderr)
	require.True(t, slices.ContainsFunc(result.Report.Leaks, func(leak model.Leak) bool { return leak.Kind.IsLost() }))
}

func TestRubyAsAHost(t *testing.T) {
	t.Parallel()
	ruby := testenv.File(t, "ruby", "/usr/bin/ruby")
	headers := output(t, ruby, "-e", `puts RbConfig::CONFIG.values_at("rubyhdrdir", "rubyarchhdrdir")`)
	testenv.File(t, "ruby-dev", filepath.Join(headers[0], "ruby.h"))
	module := compileModule(t, "owners/ruby_extension.c", "-I"+headers[0], "-I"+headers[1])
	run := func(script string) rig.Command {
		return rig.Collect(t, ruby, "--disable-gems", "-r", module, "-e", script)
	}
	requireOnlyTheHostLeaks(t, run("Ext.work"))
	requireOnlyTheHostLeaks(t, run("Ext.work").With("MEMTRACK_ONLY="+module))
	requireFailsIn(t, run("Ext.work; Ext.leak(false)").Run(t), "leak")
	requireFailsIn(t, run("Ext.work; Ext.leak(true)").Run(t), "leak")
}

func TestPerlAsAHost(t *testing.T) {
	t.Parallel()
	perl := testenv.File(t, "perl", "/usr/bin/perl")
	flags := output(t, perl, "-MConfig", "-e", `print "$Config{archlibexp}/CORE $Config{ccflags}"`)
	testenv.File(t, "perl", filepath.Join(flags[0], "perl.h"))
	module := compileModule(t, "owners/perl_extension.c", append([]string{"-I"}, flags...)...)
	const script = `package DynaLoader; require DynaLoader; my $module = dl_load_file(shift);
		dl_install_xsub($_, dl_find_symbol($module, $_))->() for @ARGV`
	requireOnlyTheHostLeaks(t, rig.Collect(t, perl, "-e", script, module, "work"))
	requireFailsIn(t, rig.Collect(t, perl, "-e", script, module, "work", "leak").Run(t), "leak")
}

func TestJavaAsAHost(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	java, classes := testenv.File(t, "default-jdk-headless", "/usr/bin/java"), rig.Directory(t)
	output(t, "javac", "-J-XX:TieredStopAtLevel=1", rig.WriteFile(t, filepath.Join(classes, "Native.java"), `class Native {
		static native void work();
		static native void leak();
		public static void main(String[] words) { System.load(words[0]); work(); if (words.length > 1) leak(); }
	}`, 0o644))
	argv := []string{java, "-Xmx64m", "-cp", classes, "Native", compileModule(t, "owners/jni.c")}
	requireOnlyTheHostLeaks(t, rig.Collect(t, argv...))
	requireFailsIn(t, rig.Collect(t, append(argv, "leak")...).Run(t), "Java_Native_leak")
}

func TestAnIndirectLeakBelongsToItsHoldersOwner(t *testing.T) {
	t.Parallel()
	library := compileModule(t, "owners/holders.c", "-DLIBRARY")
	host := rig.Compile(t, "owners/holders.c", library)
	run := func(arguments ...string) rig.Result {
		return rig.Collect(t, arguments...).With("MEMTRACK_ONLY=" + library).Run(t)
	}
	run(host, "host-holds").Expect(t, 0)
	run(host, "library-holds").Expect(t, 23, "definite 100 1 in make_in_library", "indirect 30 1 in ?")

	baseline := filepath.Join(rig.Directory(t), "baseline")
	require.Zero(t, run("--write-baseline", baseline, host, "library-holds").Status)
	require.Zero(t, run("--baseline", baseline, host, "library-holds").Status)
}
