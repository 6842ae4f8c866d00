package structure

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// A layer is some folders with all the packages below them.
type layer struct {
	folders []string
	// avoids lists the lower folders that the layer may not import either.
	avoids []string
}

// layers is the table of docs/architecture.md. A package may import its own layer and those after it.
var layers = []layer{
	{folders: []string{"test", "bench", "internal/testenv"}},
	{folders: []string{"cmd", "preload"}},
	{folders: []string{"internal/app"}},
	{folders: []string{"collector"}},
	{folders: []string{"internal/tracee"}},
	// A report is rendered from a model.Run alone, so that a saved run renders just as a live one does.
	{
		folders: []string{"internal/report"},
		avoids:  []string{"internal/policy", "internal/analysis", "internal/ledger", "internal/symbol"},
	},
	{folders: []string{"internal/policy"}},
	{folders: []string{"internal/analysis"}},
	{folders: []string{"internal/ledger"}},
	{folders: []string{"internal/symbol"}},
	{folders: []string{"internal/model"}},
	{folders: []string{"internal/platform"}},
	{folders: []string{"internal/base"}},
	{folders: []string{"wire", "sampler"}},
}

func within(folder string, roots []string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return strings.HasPrefix(folder+"/", root+"/") })
}

// layerOf returns an index into layers, or -1.
func layerOf(folder string) int {
	return slices.IndexFunc(layers, func(l layer) bool { return within(folder, l.folders) })
}

func layerViolations(files []file) (violations []string) {
	for _, f := range files {
		own := layerOf(f.folder())
		if own < 0 {
			violations = append(violations, f.folder()+" is in no layer")
			continue
		}
		if f.isTest() {
			continue
		}
		for _, imported := range f.imports() {
			if layerOf(imported) < own || within(imported, layers[own].avoids) {
				violations = append(violations, fmt.Sprintf("%s may not import %s", f.name, imported))
			}
		}
	}
	slices.Sort(violations)
	return slices.Compact(violations)
}

func TestImportsPointDown(t *testing.T) { requireNone(t, layerViolations(project(t))) }

func TestTheLayerCheckFindsEachViolation(t *testing.T) {
	require.Equal(t, []string{
		"cmd/collect/main.go may not import internal/testenv",
		"internal/modelling is in no layer",
		"internal/platform/perf/up.go may not import internal/model",
		"internal/report/recording/avoided.go may not import internal/policy/fingerprint",
	}, layerViolations(fixture(t, map[string]string{
		"cmd/collect/main.go":                  `import ("memtrack/internal/testenv"; "memtrack/wire"; "os")`,
		"internal/modelling/new.go":            ``,
		"internal/platform/perf/up.go":         `import (_ "memtrack/internal/model"; _ "memtrack/internal/platform/proc")`,
		"internal/platform/perf/up_test.go":    `import "memtrack/internal/model"`,
		"internal/report/recording/avoided.go": `import ("memtrack/internal/model"; "memtrack/internal/policy/fingerprint")`,
	})))
}
