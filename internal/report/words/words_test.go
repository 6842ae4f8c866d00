package words

import (
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/testenv/sample"
)

func TestPrintable(t *testing.T) {
	for in, want := range map[string]string{
		"naïve 名前 <%>":     "naïve 名前 <%>",
		"a\r\n\tb":         `a\r\n\tb`,
		"\x1b[31m\xff":     `\x1b[31m\xff`,
		"\u009b\u202e":     `\u009b\u202e`,
		"\ufffd is valid":  "\ufffd is valid",
		"  ::error::x":     `  \x3a:error::x`,
		"a::b ##[error] c": `a::b ##\x5berror] c`,
	} {
		require.Equal(t, want, Printable(in))
		require.Equal(t, want, Printable(want))
	}
}

func TestChainLine(t *testing.T) {
	at := func(kind model.LinkKind) model.Root {
		return model.Root{Kind: kind, Frame: &model.Frame{Function: "shop::make<int>(int)", File: "/src/shop.cc", Line: 7}}
	}
	block, cache := at(model.BlockLink), model.Root{Kind: model.GlobalLink, Symbol: "cache"}
	for want, chain := range map[string][]model.Link{
		"global cache+16 -> shop::make (shop.cc:7) x 90,000":     {{Root: cache, Offset: 16}, {Root: block, Count: 90_000, Offset: 8}},
		"global cache.table -> shop::make (shop.cc:7) .slots[3]": {{Root: cache, Offset: 16, Member: ".table"}, {Root: block, Member: ".slots[3]"}},
		"global cache -> [interior +40] shop::make (shop.cc:7)":  {{Root: cache}, {Root: block, Interior: 40, Count: 1}},
		"global cache -> ... -> shop::make (shop.cc:7) at 0x10": {
			{Root: cache}, {Root: model.Root{Kind: model.BlockLink, Frame: block.Frame, Address: 16}, AfterGap: true},
		},
		"global memo+8 in look_up":               {{Root: model.Root{Kind: model.GlobalLink, Symbol: "memo", Function: "look_up"}, Offset: 8}},
		"global app+0x4018":                      {{Root: model.Root{Kind: model.GlobalLink, Module: "/src/app", Address: 0x4010}, Offset: 8}},
		"mapping at 0x7000+40":                   {{Root: model.Root{Kind: model.MappingLink, Address: 0x7000}, Offset: 40}},
		"stack of thread 12 -> ???":              {{Root: model.Root{Kind: model.StackLink, Thread: 12}}, {}},
		"lost inherited block x 2":               {{Root: model.Root{Kind: model.LostLink}, Inherited: true, Count: 2}},
		"lost shop::make (shop.cc:7) in a cycle": {{Root: at(model.LostLink), InCycle: true}},
		"3 cycles of shop::make (shop.cc:7) x 6, inherited block": {
			{Root: model.Root{Kind: model.CycleLink}, Count: 3}, {Root: block, Count: 6}, {Root: model.Root{Kind: model.BlockLink}, Inherited: true},
		},
	} {
		require.Equal(t, want, ChainLine(chain))
	}
}

func TestSitesThatWouldReadAlikeAreToldApart(t *testing.T) {
	stack := func(frames ...model.Frame) []model.Frame {
		return append([]model.Frame{sample.Hook("malloc")}, frames...)
	}
	wrapper, node := sample.Own("xmalloc", "util.c", 3), sample.Own("node_new", "list.c", 12)
	parse, load, main := sample.Own("parse", "in.c", 5), sample.Own("load", "in.c", 9), sample.Own("main", "main.c", 30)
	library := func(function string) model.Frame {
		return model.Frame{Function: function, Module: "/usr/lib/libdb.so.1"}
	}
	require.Equal(t, []string{
		"node_new (list.c:12) < parse (in.c:5)", "node_new (list.c:12) < load (in.c:9)", "node_new (list.c:12) < load (in.c:9)",
		"parse (in.c:5)", "", "db_open (libdb) < main (main.c:30)", "db_step (libdb) < main (main.c:30)",
	}, SiteNames([][]model.Frame{
		stack(wrapper, node, parse, main), stack(wrapper, node, load, main), stack(node, load, main),
		stack(wrapper, parse, main), nil, stack(library("db_open"), main), stack(library("db_step"), main),
	}))
}
