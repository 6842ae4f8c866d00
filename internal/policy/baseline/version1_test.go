package baseline

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/model/fingerprint"
)

func TestVersion1LetsATestTakeACallersPlace(t *testing.T) {
	dir := t.TempDir()
	const cart = "struct cart *cart_new(void) {\nstruct cart *cart = malloc(8);\ncart->name = malloc(4);\nreturn cart; }\n"
	const callers = "void first(void) {\nfree(cart_new());\nfree((void *)cart_new()); }\n" +
		"void second(void) {\nfree(cart_new()); }\nvoid testCart(void) {\nfree(cart_new()); }\n"
	for name, text := range map[string]string{"cart.c": cart, "shop.c": callers, "cart_test.c": callers} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	from := func(allocation int, function, file string, line int) []Leak {
		return []Leak{leak(model.Definite, 1, call("cart_new", dir+"/cart.c", allocation), call(function, dir+"/"+file, line))}
	}
	b, err := Parse("f", []byte("memtrack-baseline 1\nleak "+from(3, "first", "shop.c", 2)[0].Fingerprint+" lost\n"+
		"at cart_new cart.c | cart->name = malloc(4);\nat first shop.c | free(cart_new());\nblocks 1 in app\n"))
	require.NoError(t, err)
	for name, tc := range map[string]struct {
		leaks   []Leak
		isKnown bool
	}{
		"another line of the caller": {from(3, "first", "shop.c", 3), true},
		"a test by its name":         {from(3, "testCart", "shop.c", 7), true},
		"a test by its file":         {from(3, "second", "cart_test.c", 5), true},
		"a caller that is no test":   {from(3, "second", "shop.c", 5), false},
		"a test drops the object":    {from(2, "testCart", "shop.c", 7), false},
	} {
		assert.Equal(t, []bool{tc.isKnown}, b.Compare(tc.leaks, false, "").Known, name)
	}
}

// At -O2 the innermost call of value is a jump, and the value on the stack is an outer one.
func TestVersion1AllowsForATailCallInARecursion(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.c")
	const source = "void *number(void) {\nreturn xmalloc(1); }\nvoid *list(void) {\nvoid *item = value(0);\n" +
		"void *own = number();\nreturn join(item, own); }\nvoid *value(int n) { if (!n)\nreturn number();\nreturn list(); }\n"
	require.NoError(t, os.WriteFile(path, []byte(source), 0o644))
	const number, value = "at number a.c | return xmalloc(1);\n", "at value a.c | if (!n) return number();\n"
	for places, names := range map[string][]string{
		"at xmalloc x.c line=1\n" + number + value:                {"xmalloc", "number", "value"},
		number + value + "at list a.c | void *item = value(0);\n": {"number", "value", "list"},
	} {
		b, err := Parse("f", []byte("memtrack-baseline 1\nleak "+fingerprint.Of(names)+" lost\n"+places+"blocks 1 in app\n"))
		require.NoError(t, err)
		for line, isKnown := range map[int]bool{4: true, 5: false} {
			seen := leak(model.Definite, 1, call("number", path, 2), call("list", path, line), call("value", path, 9))
			assert.Equal(t, []bool{isKnown}, b.Compare([]Leak{seen}, true, "").Known, "%d %s", line, places)
		}
	}
}
