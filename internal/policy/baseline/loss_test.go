package baseline

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
)

// The comments give the line numbers.
const documents = `void load(struct doc *d) {
d->tag = malloc(1); // 2
}
void doc_delete(struct doc *d) {
STACK_DEL(d->nodes); // 5
d->tag = NULL; // 6
forget(d);
free(d); // 8
}
void dump(struct doc *d) {
STACK_DEL(d->anchors); // 11
}
void doc_close(struct doc *d) {
doc_delete(d); // 14
}
void run(struct doc *d) {
doc_delete(d); // 17
doc_close(d); // 18
dump(d); // 19
forget(d);
}
Doc::~Doc() {
n = 0; // 23
}
void shut(Doc *d) {
delete d; // 26
POOL_DROP(d->pool); // 27
}
`

func TestALossInAnotherPlaceIsNew(t *testing.T) {
	path := filepath.Join(t.TempDir(), "doc.c")
	require.NoError(t, os.WriteFile(path, []byte(documents), 0o644))
	at := func(function string, line int) model.Frame { return call(function, path, line) }
	lost := func(how model.How, stack ...model.Frame) []Leak {
		l := leak(model.Definite, 1, at("load", 2), call("main", "/gone/main.c", 1))
		l.LostAt = &model.Loss{How: how, Stack: stack}
		return []Leak{l}
	}
	freed := func(stack ...model.Frame) []Leak { return lost(model.HolderFreed, stack...) }
	nodes, whole := freed(at("doc_delete", 5), at("run", 17)), freed(at("doc_delete", 8), at("run", 17))
	for name, tc := range map[string]struct {
		a, b   []Leak
		isSame bool
	}{
		"two macros that free":           {nodes, freed(at("dump", 11), at("run", 19)), false},
		"a macro and free":               {whole, freed(at("dump", 11), at("run", 19)), false},
		"the call of another destructor": {whole, freed(at("run", 19)), false},
		"no tail call":                   {nodes, freed(at("run", 17)), false},
		"freed and overwritten":          {nodes, lost(model.Overwritten, at("doc_delete", 6)), false},
		"a tail call":                    {whole, freed(at("run", 17)), true},
		"a destructor and delete":        {freed(at("Doc::~Doc()", 23), at("shut", 26)), freed(at("shut", 26)), true},
		"a destructor and a macro":       {freed(at("Doc::~Doc()", 23), at("shut", 26)), freed(at("shut", 27)), false},
		"two tail calls": {
			freed(at("doc_delete", 8), at("doc_close", 14), at("run", 18)), freed(at("run", 18)), true,
		},
	} {
		for _, runs := range [][2][]Leak{{tc.a, tc.b}, {tc.b, tc.a}} {
			var b Baseline
			b.Add(runs[0], "")
			assert.Equal(t, []bool{tc.isSame}, b.Compare(runs[1], false, "").Known, "%s\n%s", name, b.Format())
		}
	}
}
