package csource

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Each function has the allocation on its second line.
var routes = map[string]Route{
	"void f(void) {\nmalloc(1);\n}": Kept,
	"int f(struct ctx *c) {\nchar *s = strdup(c->name);\nc->n = strlen(s); return s[0]; }":                  Kept,
	"char *f(char *out) {\nchar *a, *s = malloc(9);\nsprintf(out, \"%s\", s); return out; }":                Kept,
	"char *f(void) { char *s;\nif (!(s = malloc(9))) return NULL;\nreturn s == NULL ? 0 : \"return s;\"; }": Kept,
	"void f(int n) { void *all[4];\nfor (int i = 0; i < n; i++) all[i] = malloc(1);\n}":                     Kept,
	"void f(const char *name) {\nstruct node *n = calloc(1, 8);\nfill(n, name, 3); }":                       Kept,
	"struct t *f(void) { struct t *t = malloc(8);\nt->name = strdup(\"\");\nreturn t; }":                    Kept,
	"void f() {\nauto *p = new Widget(3);\np->draw(); /* return p; */ }":                                    Kept,

	"void *f(int n) {\nreturn malloc(n);\n}":                                               ByResult,
	"static char *\nf(int n) { char *p = (char *)malloc(n);\nif (!p) abort(); return p; }": ByResult,
	"char *f(const char *s) {\nchar *p = malloc(9);\nreturn strcpy(p, s); }":               ByResult,
	"char *f(void) { char *q;\nchar *p = malloc(9);\nq = p + 1; return q; }":               ByResult,
	"struct s f(void) { struct s s;\ns.data = malloc(9);\nreturn s; }":                     ByResult,
	"char **f(void) { char **v = malloc(8);\nv[0] = strdup(\"\");\nreturn v; }":            ByResult,
	"char *f(void) { char *s;\nint n = asprintf(&s, \"\");\nreturn s; }":                   ByResult,
	"char *f(void) {\nchar *s = malloc(1);\nRETURN(s); }":                                  ByResult,
	"void f() {\nauto *e = new Error;\nthrow e; }":                                         ByResult,
	"intptr_t f(void) {\nvoid *p = malloc(1);\nreturn (intptr_t)p; }":                      ByResult,

	"int f(char **out) {\n*out = malloc(9);\nreturn 0; }":                         ByStore,
	"void f(struct buf *b) {\nb->data = realloc(b->data, 9);\n}":                  ByStore,
	"void f(handle h) {\nvoid *p = malloc(9);\nh->slots[h->n] = p; }":             ByStore,
	"void f(struct list *l) {\nstruct node *n = malloc(9);\nlink_node(l, n); }":   ByStore,
	"void f(struct list *l) {\npush(l, strdup(\"\"));\n}":                         ByStore,
	"void f(struct o *o) { struct p *p = o->p;\np->x = malloc(9);\n}":             ByStore,
	"void f(void) {\nglobal = malloc(9);\n}":                                      ByStore,
	"void f(void) { static void *cache;\ncache = malloc(9);\n}":                   ByStore,
	"void f(char *&out) {\nout = new char;\n}":                                    ByStore,
	"void f(Box &box) { auto &slot = box.slot;\nslot = new char;\n}":              ByStore,
	"void f(char **out) {\ngetline(out, &size, stdin);\n}":                        ByStore,
	"void f(char **out) { char *p = 0; for (;;) { *out = p;\np = malloc(1);\n} }": ByStore,

	"struct s f(void) { struct s s = {\nmalloc(1)\n}; return s; }": AnyRoute,
	"TEST(suite, name) {\nmalloc(1);\n}":                           AnyRoute,
}

func TestFollow(t *testing.T) {
	for source, want := range routes {
		statement := Parse([]byte(source)).At("f", 2, false)
		require.NotNil(t, statement, source)
		assert.Equal(t, want, statement.Follow(FromLibrary), source)
	}
}

func TestFollowDependsOnHowTheBlockArrives(t *testing.T) {
	statement := Parse([]byte("void f(struct buf *b) {\nint n = append(b, 1);\n}")).At("f", 2, false)
	assert.Equal(t, ByStore, statement.Follow(ByStore))
	statement = Parse([]byte("void f(void) { struct buf b;\nappend(&b, 1);\n}")).At("f", 2, false)
	assert.Equal(t, Kept, statement.Follow(ByStore))
	statement = Parse([]byte("void Box::f() {\nadopt(new int);\n}")).At("f", 2, true)
	assert.Equal(t, ByStore, statement.Follow(FromLibrary))
}

func TestStatements(t *testing.T) {
	file := Parse([]byte(strings.Join([]string{
		"#define OPEN { \\",
		"  malloc(0);",
		"void g(void) { malloc(1); }",
		"void f(void) {",
		"\tmalloc(1); // }",
		"\tputs(\"; /* \\\" }\"  ,",
		"\t     '{');",
		"",
		"\tmalloc (1) ;",
		"}",
	}, "\r\n")))
	for line, want := range map[int]string{5: "malloc(1);", 6: `puts("; /* \" }" , '{');`, 7: `puts("; /* \" }" , '{');`, 9: "malloc (1) ;"} {
		assert.Equal(t, want, file.At("f", line, false).Text)
	}
	for _, line := range []int{0, 2, 8, 10, 99} {
		assert.Nil(t, file.At("f", line, false), line)
	}
	last := file.At("f", 9, false)
	assert.Equal(t, []int{2, 2}, []int{last.Nth, last.Copies("malloc(1);")})
	assert.True(t, file.Defines("g", "malloc(1);"))
	assert.False(t, file.Defines("g", "malloc(0);"))
}

func FuzzSource(f *testing.F) {
	for source := range routes {
		f.Add(source, 2)
	}
	f.Fuzz(func(t *testing.T, source string, line int) {
		if statement := Parse([]byte(source)).At("f", line, false); statement != nil {
			assert.NotEmpty(t, statement.Text)
			assert.LessOrEqual(t, 1, statement.Nth)
			assert.LessOrEqual(t, statement.Nth, statement.Copies(statement.Text))
			assert.LessOrEqual(t, statement.Follow(FromLibrary), AnyRoute)
		}
	})
}
