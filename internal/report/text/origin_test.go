package text

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/report/view"
	"memtrack/internal/report/words"
)

// profileOfStacks has a site for each stack, of MODULE!FUNCTION from the innermost after malloc. The module "app" is the user's.
func profileOfStacks(stacks ...[]string) *model.Profile {
	p := &model.Profile{}
	for _, stack := range stacks {
		stack = append([]string{"libmemtrack.so!malloc"}, stack...)
		call := model.Outermost
		for i := len(stack) - 1; i >= 0; i-- {
			module, function, _ := strings.Cut(stack[i], "!")
			p.Frames = append(p.Frames, model.Frame{Module: "/x/" + module, Function: function, Own: module == "app", Address: model.Address(i)})
			p.Calls = append(p.Calls, model.Call{Caller: call, Frame: int32(len(p.Frames) - 1)})
			call = int32(len(p.Calls) - 1)
		}
		p.Sites = append(p.Sites, model.Site{Call: call, Live: model.Amount{Bytes: uint64(len(p.Sites) + 1), Blocks: 1}})
	}
	return p
}

func nameOfOrigin(o model.Origin) string { return words.OriginName(o.Frames, o.Space) }

func TestAnOriginIsNamedByTheFrameThatTells(t *testing.T) {
	for want, stack := range map[string][]string{
		"sdsnew":                      {"redis!ztrymalloc_usable", "redis!zmalloc", "redis!sdsnew", "redis!main"},
		"load":                        {"libc.so.6!strdup", "app!xstrdup.part.0", "app!load", "app!main"},
		"shop::add":                   {"app!std::vector<int>::_M_realloc_insert(int)", "app!shop::Pool::allocate(int)", "app!shop::add(int)"},
		"open_db":                     {"libdb.so.1!page_new", "app!open_db", "app!main"},
		"page_new (libdb)":            {"libdb.so.1!page_new", "tool!main"},
		"allocate_buffers":            {"app!allocate_buffers", "app!main"},
		"handler":                     {"nginx!ngx_alloc", "nginx!ngx_palloc", "nginx!handler"},
		"app+0x1 < parse":             {"app!", "app!parse", "app!main"},
		"app+0x1 < app+0x2 < app+0x3": {"app!", "app!", "app!", "app!"},
		"fopen (libc)":                {"libc.so.6!fopen", "app!_start"},
		"malloc":                      {},
	} {
		require.Equal(t, want, nameOfOrigin(profileOfStacks(stack).Origins(0)[0]))
	}
}

func TestOriginsJoinStacksUnlessCallersAreAskedFor(t *testing.T) {
	p := profileOfStacks([]string{"app!make", "app!a"}, []string{"app!make", "app!b"})
	p.Sites = append(p.Sites, p.Sites[0], p.Sites[0], model.Site{Call: p.Sites[0].Call, Space: "nodes", Live: model.Amount{Bytes: 1, Blocks: 1}})
	joined := p.Origins(0)
	require.Equal(t, []string{"make", "make in pool nodes"}, []string{nameOfOrigin(joined[0]), nameOfOrigin(joined[1])})
	require.Equal(t, model.Amount{Bytes: 5, Blocks: 4}, joined[0].Live)
	require.Len(t, joined[0].Stacks, 2)
	require.Equal(t, []string{"    malloc", "  > make  app+0x1", "    a     app+0x2"}, OriginLines(joined[0].Stacks[0], view.Options{}))

	apart := p.Origins(1)
	require.Equal(t, []string{"make < a", "make < b"}, []string{nameOfOrigin(apart[0]), nameOfOrigin(apart[1])})
}
