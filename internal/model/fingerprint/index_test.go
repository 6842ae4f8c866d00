package fingerprint

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
)

func TestIndexAndCacheAgreeWithCalls(t *testing.T) {
	ranks := map[string]model.Rank{
		"hook": model.RankHook, "lib": model.RankForeign, "exe": model.RankExecutable, "own": model.RankOwn,
	}
	whose := func(frame *model.Frame) model.Rank { return ranks[frame.Module] }
	var p model.Profile
	var index Index
	var cache Cache
	for _, module := range []string{"hook", "lib", "exe", "own"} {
		for _, function := range []string{"f", "f.part.0", "g", "h", "_start", ""} {
			frame := model.Frame{Module: module, Function: function}
			p.Frames = append(p.Frames, frame)
			index.AddFrame(&frame, whose(&frame))
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for i := range int32(5000) {
		call := model.Call{Caller: random.Int32N(i+20) - 20, Frame: random.Int32N(int32(len(p.Frames)))}
		call.Caller = max(call.Caller, model.Outermost)
		p.Calls = append(p.Calls, call)
		index.AddCall(call)
		stack, _ := p.Stack(i)
		require.Equal(t, OfCalls(Calls(stack, whose)), index.Fingerprint(i), "%v", stack)
		require.Equal(t, index.Fingerprint(i), cache.Of(stack, whose), "%v", stack)
	}
}
