package view_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/report/view"
	"memtrack/internal/testenv/sample"
)

// leakVia returns 8 bytes that were allocated by some functions, innermost first. A name with a "'" is another line of
// the same function, and a last "..." cuts the stack.
func leakVia(functions string) model.Leak {
	leak := sample.Gating(functions, 8, 1, sample.Hook("malloc"))
	for _, name := range strings.Fields(functions) {
		if name == "..." {
			leak.StackCut = true
			break
		}
		leak.Stack = append(leak.Stack, sample.Own(strings.TrimSuffix(name, "'"), "a.c", 10*int(name[0])+len(name)))
	}
	return leak
}

func gating(leaks ...model.Leak) []*view.Entry {
	return view.Summarise(sample.RunOf(model.Leaks, leaks...)).Gating()
}

func TestWhichStacksAreOneMistake(t *testing.T) {
	for name, tc := range map[string]struct {
		stacks []string
		want   int
	}{
		"a recursion":              {[]string{"f main", "f f' main", "f f' f' main"}, 1},
		"a mutual recursion":       {[]string{"f main", "f g f' main", "f g f' g f' main"}, 1},
		"a cycle of five":          {[]string{"a main", "a e d c b a' main"}, 1},
		"a recursion further out":  {[]string{"leaf f main", "leaf f f' main", "leaf f g f' main"}, 1},
		"a recursion that is cut":  {[]string{"f main", "f f' f' ...", "f g f' g ...", "f g f' g f' ..."}, 1},
		"callers that are far out": {[]string{"f g h one", "f g h two"}, 1},
		"two lines of a function":  {[]string{"f main", "f' main"}, 2},
		"two callers":              {[]string{"f one main", "f two main"}, 2},
		"two callers of a cycle":   {[]string{"f f' f' f' one", "f f' f' f' two"}, 2},
		"a cut with no recursion":  {[]string{"f one main", "f two ..."}, 2},
	} {
		var leaks []model.Leak
		for _, stack := range tc.stacks {
			leaks = append(leaks, leakVia(stack))
		}
		require.Len(t, gating(leaks...), tc.want, name)
	}
}

func TestThePlaceOfLossDecidesWhereItIsKnown(t *testing.T) {
	lost := func(stack, holder string, line int) model.Leak {
		leak := leakVia(stack)
		place := []model.Frame{sample.Own("destroy", "b.c", line)}
		leak.LostAt = &model.Loss{How: model.HolderFreed, Holder: holder, Stack: place}
		return leak
	}
	require.Len(t, gating(lost("f one", "p->a", 1), lost("f two", "p->a", 1)), 1)
	require.Len(t, gating(lost("f one", "p->a", 1), lost("f one", "p->b", 1)), 2)
	require.Len(t, gating(lost("f one", "p->a", 1), lost("f one", "p->a", 2)), 2)

	require.Len(t, gating(lost("f one", "p->a[1].b", 1), lost("f two", "p->a[20].b", 1)), 1)

	partly := gating(leakVia("f f' one"), lost("f one", "p->a", 1))
	require.Len(t, partly, 1)
	require.Equal(t, "destroy", view.Marked(&partly[0].Leak).Function)
}

func TestOneHolderIsOneMistakeUnlessItHoldsBlocksForAnyone(t *testing.T) {
	counted := func(lastChangedIn string) *model.References {
		change := model.CountChange{From: 2, To: 1, Stack: []model.Frame{sample.Own(lastChangedIn, "b.c", 1)}}
		return &model.References{Left: 1, Changes: []model.CountChange{change}}
	}
	for name, tc := range map[string]struct {
		function, one, other string
		references           *model.References
		want                 int
	}{
		"a member":                    {"destroy", "this->log", "this->log", nil, 1},
		"a pointer taken for a table": {"destroy", "p->handle", "p[0].handle", nil, 1},
		"members of elements":         {"destroy", "p->nodes[0].tag", "p->nodes[1].tag", nil, 1},
		"a variable of a caller":      {"main", "text", "text", nil, 1},
		"a reference that was kept":   {"destroy", "this->table", "this->table", counted("get"), 1},
		"a reference that was let go": {"destroy", "this->table", "this->table", counted("destroy"), 2},
		"a list's node":               {"destroy", "list->head->data", "list->head->data", nil, 2},
		"an array's element":          {"destroy", "array->table[0]", "array->table[1]", nil, 2},
		"a template's member":         {"Box<int>::~Box()", "this->inside", "this->inside", nil, 2},
		"a borrower's variable":       {"print", "text", "text", nil, 2},
		"no name":                     {"destroy", "", "", nil, 2},
	} {
		lost := func(stack, holder string) model.Leak {
			leak, place := leakVia(stack), []model.Frame{sample.Own(tc.function, "b.c", 2)}
			leak.LostAt = &model.Loss{How: model.Overwritten, Holder: holder, Stack: place, References: tc.references}
			return leak
		}
		require.Len(t, gating(lost("f main", tc.one), lost("g main", tc.other)), tc.want, name)
	}
}

func TestWhatOneCallReturnsIsOneMistake(t *testing.T) {
	dropped := func(stack string) model.Leak {
		leak := leakVia(stack)
		leak.Stack[0].ActsFor = 4
		return leak
	}
	require.Len(t, gating(dropped("array_new parse load f main"), dropped("object_new parse load f main")), 1)
	require.Len(t, gating(dropped("array_new parse load f main"), dropped("array_new parse load f' main")), 2)
}

func TestAHistoryIsOneTestAndOneStackLessItsRecursions(t *testing.T) {
	inTest := leakVia("f g h main")
	inTest.Test = "Other"
	entries := gating(leakVia("f g h main"), leakVia("f f' g h main"), leakVia("f g h main'"), inTest)
	require.Len(t, entries, 1)
	require.Len(t, entries[0].Split(view.HistoryKey), 3)
}

// heldByTwo returns two holders, and a larger indirect leak of which they hold 10 and 30 bytes.
func heldByTwo() (one, two, held model.Leak) {
	one, two, held = leakVia("one"), leakVia("two"), leakVia("part")
	one.HolderID, two.HolderID = 1, 2
	held.Kind, held.Bytes, held.Blocks = model.Indirect, 40, 4
	held.LostWith = []model.Portion{{HolderID: 1, Bytes: 10, Blocks: 1}, {HolderID: 2, Bytes: 30, Blocks: 3}}
	return one, two, held
}

func titles(entries []*view.Entry) (list []string) {
	for _, e := range entries {
		d := e.Describe(model.Wording{})
		list = append(list, strings.Join(slices.Insert(d.Details, 0, d.Title), "; "))
	}
	return list
}

func TestAnIndirectLeakIsDividedAmongItsHolders(t *testing.T) {
	one, two, held := heldByTwo()
	entries := gating(held, one, two)
	require.Equal(t, []string{
		"8 B in 1 block, definitely lost, holding 30 B in 3 more", "8 B in 1 block, definitely lost, holding 10 B in 1 more",
	}, titles(entries))
	require.Equal(t, "56 B in 6 blocks", view.Total(entries, ""))

	held.Process = 2
	require.Len(t, gating(held, one, two), 3, "the numbers of holders count within a process")
}

func TestAFailingIndirectLeakNeverHidesUnderAHolderThatPasses(t *testing.T) {
	for excuse, change := range map[string]func(*model.Leak){
		"is in the baseline":      func(l *model.Leak) { l.SuppressedBy = model.InBaseline },
		"is suppressed":           func(l *model.Leak) { l.SuppressedBy = "known" },
		"is not yours":            func(l *model.Leak) { l.Own = false },
		"is allowed by --fail-on": func(*model.Leak) {},
	} {
		one, two, held := heldByTwo()
		two.Gating = false
		change(&two)
		run := sample.RunOf(model.Leaks, held, one, two)
		require.Equal(t, []string{
			"30 B in 3 blocks, indirectly lost; lost with another leak, which " + excuse,
			"8 B in 1 block, definitely lost, holding 10 B in 1 more",
		}, titles(view.Entries(run, func(*model.Leak) bool { return true }))[:2])
		require.Len(t, view.Summarise(run).Gating(), 2)
	}
}

func TestPortionsThatDoNotAddUpHideNothing(t *testing.T) {
	one, two, held := heldByTwo()
	held.LostWith = []model.Portion{{HolderID: 1, Bytes: 99, Blocks: 1}, {HolderID: 7, Bytes: 30, Blocks: 3}}
	require.Equal(t, "40 B in 4 blocks, indirectly lost", titles(gating(held, one, two))[0])
}

func TestAReportWithoutPortionsIsFoldedOnlyWhereItsChainsLeaveNoDoubt(t *testing.T) {
	one, two, held := leakVia("make one"), leakVia("make two"), leakVia("part")
	one.IndirectBytes, two.IndirectBytes, held.Kind = 8, 8, model.Indirect
	held.HeldBy = []model.Link{{Root: model.Root{Kind: model.LostLink, Frame: &one.Stack[1]}}, {Count: 1}}
	require.Len(t, gating(held, one), 1)
	require.Len(t, gating(held, one, two), 3)
	one.IndirectBytes = 4
	require.Len(t, gating(held, one), 2)
}

func TestOnlyLostBlocksOfOthersAreCalledLeaked(t *testing.T) {
	foreign := func(kind model.Kind) model.Leak {
		leak := sample.Allowed(kind, "", leakVia("f"))
		leak.Own = false
		return leak
	}
	notYours := func(leaks ...model.Leak) string {
		return view.Summarise(sample.RunOf(model.Clean, leaks...)).NotYours()
	}
	require.Contains(t, notYours(foreign(model.Possible)), "8 B possibly lost by mailq")
	require.Contains(t, notYours(foreign(model.Unfreed), foreign(model.Indirect), foreign(model.Definite)),
		"16 B leaked, 8 B not freed by mailq")
}

func TestTheFramesThatRanATestAreFolded(t *testing.T) {
	leak := leakVia("SetUp")
	for _, name := range []string{"Test::Run", "Suite::Run", "main"} {
		leak.Stack = append(leak.Stack, model.Frame{Function: name, Module: leak.Stack[1].Module, Own: true})
	}
	require.Len(t, view.Traces(&leak, false)[0].Rows, 5)
	leak.Test = "Buffer.Drops"
	require.Len(t, view.Traces(&leak, true)[0].Rows, 5)
	require.Equal(t, []view.Row{{Note: "... 3 frames that ran the test", Folded: 3}}, view.Traces(&leak, false)[0].Rows[2:])
}

func TestADiscardedResultNamesItsFunctionOnlyIfThatAllocatedIt(t *testing.T) {
	leak := leakVia("item_new load main")
	leak.LostAt = &model.Loss{How: model.Discarded, Stack: leak.Stack[2:]}
	require.Equal(t, "lost when load did not store the result of item_new", view.LossPhrase(&leak))
	leak.LostAt.Stack = leakVia("load' main").Stack[1:]
	require.Equal(t, "lost when load did not store the result of a call", view.LossPhrase(&leak))
}

func TestACountedBlockIsToBeReleasedAndNotFreed(t *testing.T) {
	require.Equal(t, "release 1 more reference; one came with the new block, and others were taken at peer.c:58",
		view.Remedy(sample.Explained().Leaks[2].LostAt))
}
