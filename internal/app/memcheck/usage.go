package memcheck

// Version returns the answer to --version. Scripts read its start to learn which options they may pass.
func Version(memtrack string) string { return "valgrind-3.19.0-memtrack-" + memtrack }

// Usage is the answer to --help.
const Usage = `usage: memtrack-valgrind [OPTIONS] PROGRAM [ARGS...]

Takes Valgrind's place in a test runner. It checks for leaks, bad frees, and
reads and writes beside a heap block or after its free; not for uninitialised
values, nor for overruns of the stack or of globals.

  memtrack-valgrind --leak-check=full --error-exitcode=1 ./app
  meson test --wrap='memtrack-valgrind -q --leak-check=full --error-exitcode=1'

What is checked:
  --tool=memcheck                  the only tool
  --leak-check=no|summary|full     only full lists leaks and makes them errors [summary]
  --errors-for-leak-kinds=KINDS    all, none, or a list of definite, indirect,
                                   possible and reachable [definite,possible]
  --show-mismatched-frees=no|yes   as of new by free [yes]
  --track-fds=no|yes|all           list descriptors open at exit; all adds 0 to 2 [no]
  --fd-errors=no|yes               those are errors, as from Valgrind 3.23 [no]
  --leaks-only=no|yes              check leaks only, which is faster: no bad frees,
                                   guards or descriptors [no]
  --error-exitcode=N               exit status if there are errors [0, the program's]
  --suppressions=FILE              ignore the errors that FILE matches; repeatable
  --default-suppressions=no|yes    ignore what GLib and fontconfig keep [yes]
  --trace-children-skip=GLOBS      leave out these programs and what they start
  --trace-children-skip-by-arg=GLOBS  the same, by any argument
  --run-libc-freeres=no|yes        leave out what glibc keeps for itself [yes]
  --run-cxx-freeres=no|yes         the same for libstdc++ [yes]

What is shown:
  --show-leak-kinds=KINDS          [definite,possible]
  --show-reachable=no|yes          yes shows every kind [no]
  --show-possibly-lost=no|yes      [yes]
  --leak-resolution=low|med|high   merge leaks that share 2, 4 or all frames [high]
  --num-callers=N                  frames to show, 1 to 500 [12]
  --demangle=no|yes                [yes]
  --fullpath-after=TEXT            show source paths from after TEXT; repeatable
  --error-markers=BEGIN,END        lines to put around each error
  --gen-suppressions=no|yes|all    print a suppression after each error [no]
  --child-silent-after-fork=no|yes  show nothing of forks; they still count [no]
  --enable-debuginfod=no|yes       use DEBUGINFOD_URLS if it is set [yes]
  -s, --show-error-list=no|yes     list the errors and the used suppressions [no]
  -q, --quiet                      no banner and no summaries
  -v, --verbose                    undoes one -q, or else is -s

Where it goes:
  --log-file=PATH, --log-fd=N      %p is the pid, %q{VAR} a variable, %n a
                                   sequence number and %% a percent sign [stderr]
  --xml=no|yes                     protocol 4; implies --leak-check=full [no]
  --xml-file=PATH, --xml-fd=N
  --xml-user-comment=TEXT

Options are read from ~/.valgrindrc, VALGRIND_OPTS, ./.valgrindrc and then the
command line, or from the last alone with --command-line-only=yes. Memcheck's
other options are accepted and do nothing. exec is always followed, and the
system's programs are left out unless MEMTRACK_ONLY names them or nothing else
ran. The status is 125 if a program that succeeded could not be checked.
MEMTRACK_LEAKS_ONLY=yes and MEMTRACK_FD_ERRORS=yes stand for those two options.
`
