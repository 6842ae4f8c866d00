package csource

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Each function has the allocation on its second line.
var routes = map[string]Route{
	"void f(void) {\nmalloc(1);\n}": Dropped,
	"int f(struct ctx *c) {\nchar *s = strdup(c->name);\nc->n = strlen(s); return s[0]; }":                  Dropped,
	"char *f(char *out) {\nchar *a, *s = malloc(9);\nsprintf(out, \"%s\", s); return out; }":                Dropped,
	"char *f(void) { char *s;\nif (!(s = malloc(9))) return NULL;\nreturn s == NULL ? 0 : \"return s;\"; }": Dropped,
	"void f(int n) { void *all[4];\nfor (int i = 0; i < n; i++) all[i] = malloc(1);\n}":                     Dropped,
	"void f(const char *name) {\nstruct node *n = calloc(1, 8);\nfill(n, name, 3); }":                       Dropped,
	"void f() {\nauto *p = new Widget(3);\np->draw(); /* return p; */ }":                                    Dropped,

	"void *f(int n) {\nreturn malloc(n);\n}":                                               ByResult,
	"static char *\nf(int n) { char *p = (char *)malloc(n);\nif (!p) abort(); return p; }": ByResult,
	"char *f(const char *s) {\nchar *p = malloc(9);\nreturn strcpy(p, s); }":               ByResult,
	"char *f(void) { char *q;\nchar *p = malloc(9);\nq = p + 1; return q; }":               ByResult,
	"struct s f(void) { struct s s;\ns.data = malloc(9);\nreturn s; }":                     ByResult | Inside,
	"char **f(void) { char **v = malloc(8);\nv[0] = strdup(\"\");\nreturn v; }":            ByResult,
	"char *f(void) { char *s;\nint n = asprintf(&s, \"\");\nreturn s; }":                   ByResult,
	"char *f(void) {\nchar *s = malloc(1);\nRETURN(s); }":                                  ByResult,
	"void f() {\nauto *e = new Error;\nthrow e; }":                                         ByResult,
	"intptr_t f(void) {\nvoid *p = malloc(1);\nreturn (intptr_t)p; }":                      ByResult,

	"int f(char **out) {\n*out = malloc(9);\nreturn 0; }":                         ByStore,
	"void f(struct buf *b) {\nb->data = realloc(b->data, 9);\n}":                  ByStore | Inside,
	"void f(handle h) {\nvoid *p = malloc(9);\nh->slots[h->n] = p; }":             ByStore,
	"void f(struct list *l) {\nstruct node *n = malloc(9);\nlink_node(l, n); }":   ByStore,
	"void f(struct list *l) {\npush(l, strdup(\"\"));\n}":                         ByStore,
	"void f(struct o *o) { struct p *p = o->p;\np->x = malloc(9);\n}":             ByStore | Inside,
	"void f(void) {\nglobal = malloc(9);\n}":                                      Anywhere,
	"void f(void) { static void *cache;\ncache = malloc(9);\n}":                   Anywhere,
	"void f(char *&out) {\nout = new char;\n}":                                    ByStore,
	"void f(Box &box) { auto &slot = box.slot;\nslot = new char;\n}":              ByStore,
	"void f(char **out) {\ngetline(out, &size, stdin);\n}":                        ByStore | Anywhere | Inside,
	"void f(char **out) { char *p = 0; for (;;) { *out = p;\np = malloc(1);\n} }": ByStore,

	"struct t *f(void) { struct t *t = malloc(8);\nt->name = strdup(\"\");\nreturn t; }": ByResult | Inside,
	"void f() {\nauto *p = static_cast<char *>(malloc(1));\n}":                           Dropped,
	"void f(void) {\nchar *p = malloc(1);\nuse((Node *)p, sizeof(Node)); }":              Dropped,

	// Calls that are not a name and a bracket.
	"void *f(size_t n) {\nreturn (*do_malloc)(n);\n}":                                        ByResult,
	"void *f(void *p) { if (hook) {\nvoid *q = (*do_realloc)(p, 9);\nreturn q; } abort(); }": ByResult,
	"Node *f() {\nreturn make<Node>();\n}":                                                   ByResult,
	"void f(void) {\nGIVE_STORAGE;\nwork(); }":                                               AnyRoute,

	// Locals that point into the memory of others.
	"void f(handle *h) { struct t *t = unwrap(h);\ninsert(&t->table, malloc(1));\n}": ByStore,
	"void f(list *l) { node *n; for_each(n, l) {\ninsert(n, malloc(1));\n} }":        ByStore,
	"struct t all[4]; void f(int i) { struct t *t = &all[i];\nt->p = malloc(1);\n}":  ByStore | Anywhere | Inside,

	// Globals.
	"static void *volatile sink; void f(void) {\nsink = malloc(1);\n}":                                        BySink,
	"static void *volatile sink; void f(void) {\nsink = malloc(1);\nwork(); sink = NULL; }":                   Dropped,
	"static void *cache; void g(void) { free(cache); } void f(void) {\ncache = malloc(1);\n}":                 Anywhere,
	"static void *cache; void g(void) { free(cache); } void f(void) {\ncache = malloc(1);\ncache = 0; }":      Dropped,
	"static void *cache; void g(void) { free(cache); } void f(void) {\ncache = malloc(1);\ng(); cache = 0; }": Anywhere,

	// Functions of the same file.
	"void keep(void *p) { all[n++] = p; } void f(void) {\nkeep(malloc(1));\n}":                       Anywhere,
	"void fill(struct o *o, char *p) { p[0] = o->c; } void f(struct o *o) {\nfill(o, malloc(1));\n}": Dropped,
	"void set(struct o *o, char *p) { o->p = p; } void f(struct o *o) {\nset(o, malloc(1));\n}":      ByStore | Inside,
	"char *id(char *p) { return p; } char *f(void) {\nreturn id(malloc(1));\n}":                      ByResult,

	// Members that a destructor forgets, or may not.
	"void t_free(struct t *t) { free(t); } void f(struct t *t) {\nt->name = strdup(\"\");\n}":                                     Dropped,
	"void t_free(struct t *t) { t->name = 0; free(t); } void f(struct t *t) {\nt->name = strdup(\"\");\n}":                        Dropped,
	"void t_free(struct t *t) { free(t->name); } void f(struct t *t) {\nt->name = strdup(\"\");\n}":                               ByStore | Inside,
	"void t_free(struct t *t) { empty(t); } void f(struct t *t) {\nt->name = strdup(\"\");\n}":                                    ByStore | Inside,
	"void t_free(struct t *t) { FREE_ALL(); } void f(struct t *t) {\nt->name = strdup(\"\");\n}":                                  ByStore | Inside,
	"void u_free(struct u *u) { free(u); } void f(struct t *t) {\nt->name = strdup(\"\");\n}":                                     ByStore | Inside,
	"void e(struct t *t) { free(t->name); } void t_free(struct t *t) { e(t); } void f(struct t *t) {\nt->name = strdup(\"\");\n}": ByStore | Inside,
	"struct f { ~f() {}\nf() : n(1), data(new char[9]) {}\nchar *data; };":                                                        Dropped,
	"struct f { ~f() { delete[] data; }\nf() : n(1), data(new char[9]) {}\nchar *data; };":                                        AnyRoute,

	// The function seems to free the block.
	"void f(void) {\nchar *p = malloc(1);\nfree(p); }":                                             Anywhere,
	"void f(int x) {\nchar *p = malloc(1);\nif (x) return;\n#ifndef NDEBUG\nfree(p);\n#endif\n}":   Anywhere,
	"void f(int x) { list *l = list_new();\nappend(l, malloc(1));\nif (x) return; list_free(l); }": Anywhere,

	"struct s f(void) { struct s s = {\nmalloc(1)\n}; return s; }": AnyRoute,
	"TEST(suite, name) {\nmalloc(1);\n}":                           AnyRoute,
}

func TestFollow(t *testing.T) {
	for source, want := range routes {
		statement := Parse([]byte(source)).At("f", 2, false)
		require.NotNil(t, statement, source)
		assert.Equal(t, want, statement.Follow(Arrival{Route: FromLibrary, Callee: "asprintf"}).Route, source)
	}
}

func TestFollowDependsOnHowTheBlockArrives(t *testing.T) {
	const forgets = "void t_free(struct t *t) { free(t); } void f(struct t *t) {\nt->name = make();\n}"
	const reader = "void f(int x) { struct reader r;\nreader_open(&r);\nif (x) reader_close(&r); }"
	for _, tc := range []struct {
		source  string
		arrival Arrival
		want    Route
	}{
		{"void f(struct buf *b) {\nint n = append(b, 1);\n}", Arrival{Route: ByStore}, ByStore},
		{"void f(void) { struct buf b;\nappend(&b, 1);\n}", Arrival{Route: ByStore}, Dropped},
		{"void f(void) {\nappend(1);\n}", Arrival{Route: ByStore}, Anywhere},
		{"void f(void) {\nappend(1);\n}", Arrival{Route: BySink}, Dropped},
		{"void f(void) { struct buf b;\nappend(&b, 1);\n}", Arrival{Route: Anywhere}, Anywhere},
		{"void f(struct r *r) {\nmake(r);\n}", Arrival{Route: ByResult, Callee: "make"}, Dropped},
		{"void f(struct r *r) {\nif (!GIVE(r->buffer, 9)) return;\n}", Arrival{Route: ByResult, Callee: "make"}, ByStore | Inside},
		{"void f(struct r *r) {\ngive(r->buffer, 9);\n}", Arrival{Route: ByResult, Callee: "make"}, ByStore | Inside},
		{"int f(struct r *r) {\nint ok = give(r, 9);\nreturn ok; }", Arrival{Route: ByResult, Callee: "make"}, ByStore | Inside},
		{"flag f(struct r *r) {\nreturn GIVE(r->buffer, 9);\n}", Arrival{Route: ByResult, Callee: "make"}, AnyRoute | Inside},
		{"void f(void) {\nchar *p = NEW(9);\n}", Arrival{Route: ByResult, Callee: "make"}, Dropped},
		{"void f(void) {\nfree(make());\n}", Arrival{Route: ByResult, Callee: "make"}, Anywhere},
		{"void f(void) {\nfree(make());\n}", Arrival{Route: ByResult | Inside, Callee: "make"}, Dropped},
		{"void f(void) {\nt_free(make());\n}", Arrival{Route: ByResult | Inside, Callee: "make"}, Anywhere | Inside},
		{forgets, Arrival{Route: ByResult, Callee: "make"}, Dropped},
		{forgets, Arrival{Route: ByResult, Callee: "make", Held: true}, ByStore | Inside},
		{reader, Arrival{Route: ByStore | Inside}, Anywhere},
		{reader, Arrival{Route: ByStore | Inside, Held: true}, Dropped},
	} {
		assert.Equal(t, tc.want, Parse([]byte(tc.source)).At("f", 2, false).Follow(tc.arrival).Route, "%s %v", tc.source, tc.arrival)
	}
	for source, want := range map[string]Route{
		"void Box::f() {\nadopt(new int);\n}":                              ByStore | Anywhere,
		"Box::~Box() {} void Box::f() {\nitem = new int;\n}":               Dropped,
		"Box::~Box() { delete item; } void Box::f() {\nitem = new int;\n}": ByStore | Inside,
		"Bag::~Bag() {} void Box::f() {\nitem = new int;\n}":               ByStore | Inside,
	} {
		assert.Equal(t, want, Parse([]byte(source)).At("f", 2, true).Follow(Arrival{Route: FromLibrary}).Route, source)
	}
}

func TestExitsRiseWithEachWayToLoseTheBlock(t *testing.T) {
	for rest, want := range map[string]int{
		"if (a) return 1; free(p); return 0;":                               1,
		"if (a) return 1; if (b) { free(p); return 2; } free(p); return 0;": 1,
		"if (a) return 1; if (p) free(p); return 0;":                        1,
		"if (a) return 1; if (b) { return 2; } free(p); return 0;":          2,
		"if (a) return 1; if (b) free(p); return 0;":                        2,
		"if (a) return 1; p = other(); free(p); return 0;":                  2,
		"if (a) return 1; return 0;":                                        2,
	} {
		statement := Parse([]byte("int f(int a, int b) {\nchar *p = malloc(1);\n"+rest+" }")).At("f", 2, false)
		assert.Equal(t, Fate{Exits: want}, statement.Follow(Arrival{Route: FromLibrary}), rest)
	}
}

func TestTailCallsAndWrappersOfFree(t *testing.T) {
	at := func(source string) *Statement { return Parse([]byte(source)).At("f", 2, false) }
	assert.True(t, at("void f(void) {\ng();\n}").MayBeTailCall())
	assert.True(t, at("int f(void) {\nint n = g();\nreturn n; }").MayBeTailCall())
	assert.False(t, at("void f(void) {\ng();\nh(); }").MayBeTailCall())
	assert.True(t, at("void f(void *p) { if (p)\nfree(p);\n}").FreesForCaller())
	assert.False(t, at("void f(struct t *p) {\nfree(p);\n}").FreesForCaller())
	assert.True(t, SameTarget("if (!(t->name = strdup(s))) return;", "t->name = copy(s, n);"))
	assert.False(t, SameTarget("t->name = strdup(s);", "u->name = strdup(s);"))
	assert.False(t, SameTarget("f();", "g();"))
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
			assert.Less(t, statement.Follow(Arrival{Route: FromLibrary}).Route, FromLibrary)
			assert.NotPanics(t, func() { _, _ = statement.MayBeTailCall(), statement.FreesForCaller() })
			assert.NotPanics(t, func() { SameTarget(source, source) })
		}
	})
}
