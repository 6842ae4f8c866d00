package csource

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// Each function has the allocation on its second line. A wrong "dropped" would let any new caller lose the block.
func TestOnlyACertainDropCounts(t *testing.T) {
	const setsName = " void f(struct t *t) {\nt->name = strdup(\"\");\n}"
	for source, isDropped := range map[string]bool{
		"struct h { int n; char text[]; }; char *f(void) {\nstruct h *h = malloc(9);\nreturn h->text; }": false,
		"char *f(void) {\nstruct h *h = malloc(9);\nreturn h->text; }":                                   false,
		"char *f(void) {\nstruct h *h = malloc(9);\nchar *s = h->text; return s; }":                      false,
		"struct base *f(void) {\nstruct h *h = malloc(9);\nreturn &(h->base); }":                         false,
		"struct h { char *text; }; char *f(void) {\nstruct h *h = malloc(9);\nreturn h->text; }":         true,
		"int f(void) {\nstruct h *h = malloc(9);\nreturn h->n; }":                                        true,

		"void f(list *l) { char *parts[2];\nparts[0] = malloc(1);\nappend(l, parts[0]); }": false,
		"char *f(void) { char *parts[2];\nparts[0] = malloc(1);\nreturn *parts; }":         false,
		"void f(void *out) {\nchar *p = malloc(1);\nmemcpy(out, &p, sizeof p); }":          false,
		"void f(const struct o *o) {\nchar *p = malloc(1);\nhang(o->list, p); }":           false,

		"void f(void) {\nchar *p = malloc(1);\nqueue_push(p); }":                                   false,
		"void f(void) {\nchar *p = malloc(1);\nhandle(p); }":                                       false,
		"void f(void) {\nchar *p = malloc(1);\nlog_line(p); puts(p); printf(\"%d\", strlen(p)); }": true,
		"void f(void) {\nchar *p = malloc(1);\nif (handle(p)) return; free(p); }":                  true,
		"void f(const char *key) {\nchar *p = malloc(1);\ncachePut(key, p); }":                     false,
		"void f(void (*then)(char *)) {\nchar *p = malloc(1);\nthen(p); }":                         false,
		"void f(handler then) {\nchar *p = malloc(1);\nthen(p); }":                                 false,
		"void f(void) { pthread_t t;\nchar *p = malloc(1);\npthread_create(&t, 0, NULL, p); }":     false,
		"void f(void) {\nobject *o = malloc(1);\nobject_set(o, \"key\", 1); }":                     true,
		"void f(void) { list l;\nchar *p = malloc(1);\nlist_add(&l, p); }":                         true,

		"void f(Widget *parent) {\nauto *w = new Label(parent);\n}":              false,
		"void f(Widget &parent) {\nauto *w = new Label;\nw->attach(&parent); }":  false,
		"Handle f() {\nauto *w = new Label;\nHandle handle(w); return handle; }": false,
		"void f(const char *text) {\nauto *w = new Label(text);\nw->draw(); }":   true,

		"struct f { ~f() {}\nf() : data(new int) {}\nstd::unique_ptr<int> data; };":                   false,
		"void t_reset(struct t *t) { t->n = 0; }" + setsName:                                          false,
		"void t_close(struct t *t) { } void t_kill(struct t *t) { free(t->name); }" + setsName:        false,
		"void t_free(struct t *t) { } void g(struct t *t) { free(t->name); t->name = x; }" + setsName: true,
	} {
		fate := Parse([]byte(source)).At("f", 2, false).Follow(Arrival{Route: FromLibrary})
		assert.Equal(t, isDropped, fate.Route == Dropped, source)
	}
	const member = "Box::~Box() {} void Box::f() {\nitem = std::make_unique<int>();\n}"
	assert.NotEqual(t, Dropped, Parse([]byte(member)).At("f", 2, true).Follow(Arrival{Route: FromLibrary}).Route)
}
