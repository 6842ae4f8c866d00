package report_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/report"
)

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
		require.Equal(t, want, report.ChainLine(chain))
	}
}

func TestNamesInChainsStayText(t *testing.T) {
	root := model.Root{Kind: model.GlobalLink, Symbol: "a\x1b[2Jb\nc"}
	run := &model.Run{
		SampleInterval: 1,
		Processes:      []model.Process{{ID: 1, Retainers: []model.Retainer{{Root: root, Bytes: 8, Blocks: 1}}}},
		Leaks:          []model.Leak{{Process: 1, Kind: model.Reachable, HeldBy: []model.Link{{Root: root, Member: ".\x1bd"}}}},
	}
	var out bytes.Buffer
	require.NoError(t, report.WriteWhy(nil, run, report.Options{Stdout: &out}))
	require.Equal(t, 2, bytes.Count(out.Bytes(), []byte("global a")))
	require.NotContains(t, out.String(), "\x1b")
	require.NotContains(t, out.String(), "\nc")
}
