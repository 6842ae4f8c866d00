package sample

import "memtrack/internal/model"

// Defect returns a defect of the first process that fails the run.
func Defect(kind model.DefectKind, fingerprint string, stack ...model.Frame) model.Defect {
	common := model.CommonFields{Process: 1, PID: 412, Gating: true, Own: true, Fingerprint: fingerprint, Stack: stack}
	return model.Defect{Kind: kind, Count: 1, CommonFields: common}
}

// Defects fails on a defect of each kind, and has no leaks.
func Defects() *model.Run {
	at := func(hook, function string, line int) []model.Frame {
		stack := []model.Frame{Hook(hook), Own(function, "src/cart.c", line), Own("main", "src/main.c", 100+line)}
		if hook == "" {
			return stack[1:]
		}
		return stack
	}
	ofBlock := func(kind model.DefectKind, id string, offset int64, stack []model.Frame) model.Defect {
		d := Defect(kind, id+"00000000000000", stack...)
		d.Bytes, d.Offset, d.Address, d.AllocatedStack = 24, offset, 0x5000, at("malloc", "cart_new", 3)
		return d
	}
	double := ofBlock(model.DoubleFree, "d1", 0, at("free", "cart_close", 20))
	double.FreedStack, double.Test = at("free", "cart_clear", 12), "Cart.Close"
	wrongSize := ofBlock(model.MismatchedFree, "d4", 0, at("operator delete(void*, unsigned long)", "drop", 28))
	wrongSize.AccessBytes, wrongSize.AllocatedStack = 8, at("operator new(unsigned long)", "make", 5)
	overflow := ofBlock(model.Overflow, "a1", 24, at("", "pool_alloc", 31))
	overflow.Access, overflow.AccessBytes, overflow.Count = "write", 4, 3
	underflow := ofBlock(model.Underflow, "a2", -1, at("free", "cart_close", 20))
	underflow.Access, underflow.Noticed = "write", model.AtFree
	stale := ofBlock(model.UseAfterFree, "a3", 8, at("memcpy", "cart_copy", 35))
	stale.Access, stale.AccessBytes, stale.FreedStack = "read", 16, at("free", "cart_clear", 12)
	files := Defect(model.OpenDescriptor, "f100000000000000", at("fopen", "load", 40)...)
	files.Count, files.Descriptors = 2, []model.Descriptor{
		{Number: 3, Type: "file", Target: "/etc/cart"}, {Number: 4, Type: "file", Target: "/etc/cart"},
	}
	socket := Defect(model.OpenDescriptor, "f200000000000000", at("socket", "dial", 45)...)
	socket.Descriptors = []model.Descriptor{{Number: 5, Type: "socket"}}
	mapping := Defect(model.LostMapping, "b100000000000000", at("mmap", "map_index", 50)...)
	mapping.Bytes = 8192

	run := RunOf(model.Leaks)
	run.Leaks, run.Processes[0].Guards = []model.Leak{}, &model.GuardCounts{PageBlocks: 1200, CanaryBlocks: 34}
	run.Defects = []model.Defect{
		double, ofBlock(model.InvalidFree, "d2", 8, at("free", "cart_trim", 24)),
		ofBlock(model.MismatchedFree, "d3", 0, at("operator delete[](void*)", "drop_all", 26)), wrongSize,
		overflow, underflow, stale, files, socket, mapping,
		Defect(model.UnjoinedThread, "c100000000000000", at("pthread_create", "start_worker", 55)...),
	}
	return run
}
