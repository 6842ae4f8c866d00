package report

import (
	"io"

	"memtrack/internal/base/units"
	"memtrack/internal/model"
	"memtrack/internal/report/pprof"
	"memtrack/internal/report/text"
	"memtrack/internal/report/valgrind"
	"memtrack/internal/report/words"
)

// CheckAll is replaced by Check(targets, settings.ReportOptions()).
func CheckAll(targets []Target) error { return Check(targets, Options{HTML: WriteHTML}) }

// WriteHTML is replaced by Options.HTML. Delete its use in renderHTML with it.
var WriteHTML func(io.Writer, *model.Run, Options) error

//go:fix inline
func Read(r io.Reader) (*model.Run, error) { return model.Read(r) }

//go:fix inline
func MergeAccesses(a, b *model.Accesses) *model.Accesses { return model.MergeAccesses(a, b) }

//go:fix inline
func SizeWords(n uint64) string { return units.Size(n) }

//go:fix inline
func CountWords(n uint64) string { return units.Count(n) }

//go:fix inline
func PrintableWords(s string) string { return words.Printable(s) }

//go:fix inline
func CommandWords(p *model.Process) string { return words.Printable(words.Command(p)) }

//go:fix inline
func ChainLine(chain []model.Link) string { return words.ChainLine(chain) }

//go:fix inline
func OriginName(frames []model.Frame, space string) string { return words.OriginName(frames, space) }

//go:fix inline
func OriginLines(s model.OriginStack, o Options) []string { return text.OriginLines(s, o) }

//go:fix inline
type Scrape = pprof.Scrape

//go:fix inline
type ScrapeSample = pprof.ScrapeSample

//go:fix inline
const InuseSpace, AllocSpace = pprof.InuseSpace, pprof.AllocSpace

//go:fix inline
type ValgrindOptions = valgrind.Options

//go:fix inline
type LeakCheck = valgrind.LeakCheck

//go:fix inline
type LeakResolution = valgrind.LeakResolution

//go:fix inline
const (
	LeakCheckSummary = valgrind.LeakCheckSummary
	LeakCheckNo      = valgrind.LeakCheckNo
	LeakCheckFull    = valgrind.LeakCheckFull
	ResolutionHigh   = valgrind.ResolutionHigh
	ResolutionLow    = valgrind.ResolutionLow
	ResolutionMed    = valgrind.ResolutionMed
)

//go:fix inline
func DefaultValgrindOptions() valgrind.Options { return valgrind.DefaultOptions() }

//go:fix inline
func ValgrindErrors(run *model.Run, id int, o valgrind.Options) int {
	return valgrind.CountErrors(run, id, o)
}

//go:fix inline
func ValgrindNotes(pid int, notes []string) string { return valgrind.Notes(pid, notes) }

//go:fix inline
func ValgrindProblems(run *model.Run, p *model.Process) string { return valgrind.Problems(run, p) }

//go:fix inline
func WriteValgrindText(w io.Writer, run *model.Run, id int, o valgrind.Options) error {
	return valgrind.WriteText(w, run, id, o)
}

//go:fix inline
func WriteValgrindXML(w io.Writer, run *model.Run, id int, o valgrind.Options, others ...*model.Process) error {
	return valgrind.WriteXML(w, run, id, o, others...)
}
