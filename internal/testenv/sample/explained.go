package sample

import "memtrack/internal/model"

// Explained has what --explain and the names of tests add: a holder that was freed, a reference count, and leaks
// whose place was not found.
func Explained() *model.Run {
	main, flush := Own("main", "src/main.c", 37), Own("spool_flush", "src/spool.c", 210)
	subject := Gating("7c1e09ab55aa0102", 38_400, 600, Hook("malloc"), model.Frame{Function: "strdup", Module: libc},
		Own("parse_subject", "src/header.c", 88), Own("read_message", "src/spool.c", 141), main)
	subject.HolderID, subject.IndirectBytes, subject.Test = 1, 1_228_800, "Spool.Requeue"
	subject.LostAt = &model.Loss{
		How: model.HolderFreed, Holder: "message->subject",
		Stack: []model.Frame{Hook("free"), Own("message_free", "src/message.c", 52), flush, main},
	}
	words := Gating("1d1d1d1d1d1d1d1d", 1_228_800, 600, Hook("malloc"), Own("split_words", "src/header.c", 31), main)
	words.Kind, words.LostWith = model.Indirect, []model.Portion{{HolderID: 1, Bytes: 1_228_800, Blocks: 600}}

	send := func(line int) model.Frame { return Own("peer_send", "src/peer.c", line) }
	peer := Gating("52d4f6e0a1b2c3d4", 96, 2, Hook("calloc"), Own("peer_new", "src/peer.c", 19), main)
	peer.NewRoute, peer.LostAt = true, &model.Loss{
		How: model.OutOfScope, Holder: "peer", Stack: []model.Frame{send(64), main},
		References: &model.References{Member: "refs", Left: 1, Changes: []model.CountChange{
			{From: 1, To: 2, Stack: []model.Frame{Own("peer_ref", "src/peer.c", 25), send(58), main}},
			{From: 2, To: 1, Stack: []model.Frame{Own("peer_unref", "src/peer.c", 30), send(63), main}},
		}},
	}
	unplaced := func(fingerprint, function string, line int) model.Leak {
		leak := Gating(fingerprint, 16, 1, Hook("malloc"), Own(function, "src/timer.c", line), main)
		leak.LostAt = &model.Loss{How: model.Unexplained, Reason: "the program did not allocate the block again"}
		return leak
	}
	return RunOf(model.Leaks, words, subject, peer,
		unplaced("2e2e2e2e2e2e2e2e", "timer_start", 8), unplaced("3f3f3f3f3f3f3f3f", "timer_again", 15))
}
