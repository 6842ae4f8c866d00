// Package install tests what a user does with a fresh clone: the demo, installing, the packages and the action.
package install

import (
	"debug/elf"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

func run(t *testing.T, argv ...string) string {
	t.Helper()
	return rig.Command{Argv: argv}.Succeed(t).Stdout
}

// makeIn returns a make command without the variables that `make test` may have exported.
func makeIn(checkout string, arguments ...string) rig.Command {
	argv := strings.Fields("env -u BUILD -u DIST -u PREFIX -u DESTDIR -u VERSION make")
	return rig.Command{Argv: append(argv, arguments...), Dir: checkout}
}

// clone commits the working tree to a repository of the test's own, so that it tests edits that are not committed yet,
// and clones that to a path with a space.
func clone(t *testing.T) string {
	git, directory := testenv.Program(t, "git"), rig.Directory(t)
	snapshot, checkout := directory+"/snapshot.git", directory+"/my checkout"
	for _, arguments := range [][]string{
		{"init", "--bare", snapshot},
		{"--git-dir", snapshot, "--work-tree", rig.Repository(), "add", "--all"},
		{"--git-dir", snapshot, "--work-tree", rig.Repository(), "-c", "user.name=test", "-c", "user.email=", "commit", "-m", "Snapshot"},
		{"clone", snapshot, checkout},
	} {
		argv := append(strings.Fields("env -u GIT_DIR -u GIT_INDEX_FILE -u GIT_WORK_TREE GIT_CONFIG_GLOBAL=/dev/null"), git)
		rig.Command{Argv: append(argv, arguments...)}.Succeed(t)
	}
	return checkout
}

func filesIn(t *testing.T, root string) (files []string) {
	t.Helper()
	require.NoError(t, fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, path)
		}
		return err
	}))
	return files
}

func theOne(t *testing.T, pattern string) string {
	t.Helper()
	matches, err := filepath.Glob(pattern)
	require.NoError(t, err)
	require.Len(t, matches, 1, pattern)
	return matches[0]
}

var installed = []string{
	"bin/collect", "bin/memtrack-valgrind", "lib/libmemtrack.so", "include/memtrack.h", "share/man/man1/collect.1",
	"share/bash-completion/completions/collect", "share/zsh/site-functions/_collect", "share/fish/vendor_completions.d/collect.fish",
	"share/doc/memtrack/LICENSE", "share/doc/memtrack/THIRD-PARTY-NOTICES", "share/doc/memtrack/docs/install.md",
}

// The subtests share a checkout, because each build takes seconds.
func TestFreshClone(t *testing.T) {
	checkout, output := clone(t), rig.Directory(t)
	prefix := output + "/my prefix"
	rig.Command{
		Argv: append([]string{"sh", "-c", `umask 077; exec "$@"`, "sh"}, makeIn(checkout, "install", "PREFIX="+prefix).Argv...), Dir: checkout,
	}.Succeed(t)
	makeIn(checkout, "dist", "VERSION=v1.2.0-rc1-3-gabcdef0", "DIST="+output).Succeed(t)

	t.Run("demo", func(t *testing.T) { checkDemo(t, checkout) })
	t.Run("staged without Go, and uninstalled", func(t *testing.T) {
		stage := rig.Directory(t) + "/a stage"
		makeIn(checkout, "install", "DESTDIR="+stage, "PREFIX=/opt/m", "GO=no-such-go").Succeed(t)
		require.Equal(t, filesIn(t, prefix), filesIn(t, stage+"/opt/m"))
		require.NoError(t, os.WriteFile(stage+"/opt/m/bin/another", nil, 0o644))
		makeIn(checkout, "uninstall", "DESTDIR="+stage, "PREFIX=/opt/m").Succeed(t)
		require.Equal(t, []string{"opt/m/bin/another"}, filesIn(t, stage))
		require.NoDirExists(t, stage+"/opt/m/share/doc/memtrack")
	})
	t.Run("action", func(t *testing.T) { checkAction(t, checkout) })
	require.NoError(t, os.RemoveAll(checkout))

	t.Run("make install", func(t *testing.T) {
		require.Subset(t, filesIn(t, prefix), installed)
		checkNotices(t, prefix)
		requireFindsLeak(t, prefix)
	})
	t.Run("tarball", func(t *testing.T) {
		directory := rig.Directory(t)
		run(t, testenv.Program(t, "tar"), "-C", directory, "-xzpf", output+"/memtrack-1.2.0-rc1-3-gabcdef0-linux-amd64.tar.gz")
		root := theOne(t, directory+"/*")
		require.Equal(t, filesIn(t, prefix), filesIn(t, root))
		requireFindsLeak(t, root)
	})
	t.Run("deb", func(t *testing.T) {
		dpkg, directory := testenv.Program(t, "dpkg-deb"), rig.Directory(t)
		deb := theOne(t, output+"/*.deb")
		run(t, dpkg, "--extract", deb, directory)
		require.Equal(t, "1.2.0~rc1+3.gabcdef0\n", run(t, dpkg, "--field", deb, "Version"))
		require.Equal(t, fmt.Sprintf("libc6 (>= 2.%d)\n", glibcNeeded(t, directory+"/usr")), run(t, dpkg, "--field", deb, "Depends"))
		for line := range strings.Lines(run(t, dpkg, "--contents", deb)) {
			require.Regexp(t, `^(drwxr-xr-x|-rwxr-xr-x|-rw-r--r--) root/root `, line)
		}
		require.Subset(t, filesIn(t, directory+"/usr/share"), []string{"doc/memtrack/copyright", "man/man1/collect.1.gz", "zsh/vendor-completions/_collect"})
		requireFindsLeak(t, directory+"/usr")
	})
}

func checkDemo(t *testing.T, checkout string) {
	report := makeIn(checkout, "demo").Succeed(t).Stderr
	require.Contains(t, report, "add_contact  examples/address_book.c:15")
	t.Run("where it was lost", func(t *testing.T) {
		testenv.Watchpoints(t)
		require.Contains(t, report, "22 | free(book);")
	})

	path := checkout + "/examples/address_book.c"
	require.NoError(t, os.WriteFile(path, []byte(strings.Replace(rig.ReadFile(t, path), "free(book);", "free(book->name); free(book);", 1)), 0o644))
	mended := makeIn(checkout, "demo", "--assume-old=library", "--assume-old=commands").Run(t)
	require.NotZero(t, mended.Status, "a demo that finds no leak has failed")
	require.Contains(t, mended.Stderr, "PASS")
}

func requireFindsLeak(t *testing.T, prefix string) {
	t.Helper()
	steps := rig.Compile(t, "cli/steps.c")
	// The loader searches this path, which unlike LD_PRELOAD may hold a space.
	alone := rig.Command{Argv: []string{steps, "leak"}}.With("LD_LIBRARY_PATH="+prefix+"/lib", "LD_PRELOAD=libmemtrack.so")
	for _, command := range []rig.Command{
		{Argv: []string{prefix + "/bin/collect", "run", steps, "leak"}},
		{Argv: []string{prefix + "/bin/memtrack-valgrind", "--leak-check=full", "--error-exitcode=23", steps, "leak"}},
		alone,
	} {
		result := command.Unprivileged().With("HOME=/nonexistent", "PATH=/usr/bin:/bin").Run(t)
		require.Equal(t, 23, result.Status, "%q\n%s", command.Argv, result.Stderr)
		require.Regexp(t, `lose .*steps\.c:\d+`, result.Stderr)
	}
}

func binaries(prefix string) []string {
	return []string{prefix + "/bin/collect", prefix + "/bin/memtrack-valgrind", prefix + "/lib/libmemtrack.so"}
}

// checkNotices reads the list of modules from the binaries, independently of the script that wrote the notices.
func checkNotices(t *testing.T, prefix string) {
	notices, modules := rig.ReadFile(t, prefix+"/share/doc/memtrack/THIRD-PARTY-NOTICES"), 0
	for line := range strings.Lines(run(t, append([]string{"go", "version", "-m"}, binaries(prefix)...)...)) {
		if fields := strings.Fields(line); len(fields) > 2 && fields[0] == "dep" {
			require.Regexp(t, `(?m)^==== \Q`+fields[1]+`\E/(LICEN|COPYING).*, \Q`+fields[2]+`\E ====$`, notices)
			modules++
		}
	}
	require.NotZero(t, modules)
	require.Contains(t, notices, "The Go Authors")
}

// glibcNeeded returns the minor version of the newest symbol, and at least that of the oldest supported glibc.
func glibcNeeded(t *testing.T, prefix string) int {
	minors := []int{28}
	for _, path := range binaries(prefix) {
		file, err := elf.NewFile(strings.NewReader(rig.ReadFile(t, path)))
		require.NoError(t, err)
		needs, err := file.DynamicVersionNeeds()
		require.NoError(t, err)
		for _, library := range needs {
			for _, need := range library.Needs {
				var minor int
				_, err := fmt.Sscanf(strings.Replace(need.Dep, "ABI_DT_RELR", "2.36", 1), "GLIBC_2.%d", &minor)
				require.NoError(t, err, need.Dep)
				minors = append(minors, minor)
			}
		}
	}
	return slices.Max(minors)
}

func TestPackagesRefuseANeedTheyCannotState(t *testing.T) {
	other := rig.Compile(t, "cli/other_preload.c", "-shared", "-fPIC")
	program := rig.Compile(t, "cli/steps.c", "-Wl,--no-as-needed", other)
	result := rig.Command{Argv: []string{rig.Repository("packaging", "glibc-needed"), program}}.Run(t)
	require.NotZero(t, result.Status)
	require.Contains(t, result.Stderr, other)
}

func TestBuildRefusesOtherPlatforms(t *testing.T) {
	for setting, cause := range map[string]string{
		"GOARCH=arm64":  "linux/arm64, and memtrack supports only Linux on x86-64 with glibc",
		"GOOS=darwin":   "darwin/amd64, and memtrack supports only",
		"CC=musl-gcc":   "such as musl, and memtrack supports only",
		"CFLAGS=-m32":   "does not build for x86-64",
		"CC=no-such-cc": "install gcc",
		"GO=no-such-go": "install Go",
	} {
		t.Run(setting, func(t *testing.T) {
			switch setting {
			case "CC=musl-gcc":
				testenv.Program(t, "musl-gcc")
			case "CFLAGS=-m32":
				testenv.File(t, "gcc-multilib", "/usr/lib32/libc.so")
			}
			build := rig.Directory(t)
			result := makeIn(rig.Repository(), "BUILD="+build, setting).Run(t)
			require.NotZero(t, result.Status)
			require.Contains(t, result.Stderr, cause)
			require.Empty(t, filesIn(t, build))
		})
	}
}
