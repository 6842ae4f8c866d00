package report

import (
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
)

func TestSitesThatWouldReadAlikeAreToldApart(t *testing.T) {
	stack := func(frames ...model.Frame) []model.Frame { return append([]model.Frame{hook("malloc")}, frames...) }
	wrapper, node := own("xmalloc", "util.c", 3), own("node_new", "list.c", 12)
	parse, load, main := own("parse", "in.c", 5), own("load", "in.c", 9), own("main", "main.c", 30)
	library := func(function string) model.Frame {
		return model.Frame{Function: function, Module: "/usr/lib/libdb.so.1"}
	}
	require.Equal(t, []string{
		"node_new (list.c:12) < parse (in.c:5)", "node_new (list.c:12) < load (in.c:9)", "node_new (list.c:12) < load (in.c:9)",
		"parse (in.c:5)", "", "db_open (libdb) < main (main.c:30)", "db_step (libdb) < main (main.c:30)",
	}, siteNames([][]model.Frame{
		stack(wrapper, node, parse, main), stack(wrapper, node, load, main), stack(node, load, main),
		stack(wrapper, parse, main), nil, stack(library("db_open"), main), stack(library("db_step"), main),
	}))
}
