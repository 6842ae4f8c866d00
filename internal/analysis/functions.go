package analysis

import (
	"strings"

	"memtrack/internal/model"
	"memtrack/wire"
)

// functionNames are the linkage name of a function, and for C++ the demangled one.
type functionNames struct{ linkage, demangled string }

var allocationFunctions = [wire.Functions]functionNames{
	wire.FunctionMalloc:        {"malloc", ""},
	wire.FunctionCalloc:        {"calloc", ""},
	wire.FunctionRealloc:       {"realloc", ""},
	wire.FunctionReallocarray:  {"reallocarray", ""},
	wire.FunctionPosixMemalign: {"posix_memalign", ""},
	wire.FunctionAlignedAlloc:  {"aligned_alloc", ""},
	wire.FunctionMemalign:      {"memalign", ""},
	wire.FunctionValloc:        {"valloc", ""},
	wire.FunctionPvalloc:       {"pvalloc", ""},
	wire.FunctionNew:           {"_Znwm", "operator new(unsigned long)"},
	wire.FunctionNewArray:      {"_Znam", "operator new[](unsigned long)"},
	wire.FunctionNewNothrow: {
		"_ZnwmRKSt9nothrow_t", "operator new(unsigned long, std::nothrow_t const&)",
	},
	wire.FunctionNewArrayNothrow: {
		"_ZnamRKSt9nothrow_t", "operator new[](unsigned long, std::nothrow_t const&)",
	},
	wire.FunctionNewAligned: {
		"_ZnwmSt11align_val_t", "operator new(unsigned long, std::align_val_t)",
	},
	wire.FunctionNewArrayAligned: {
		"_ZnamSt11align_val_t", "operator new[](unsigned long, std::align_val_t)",
	},
	wire.FunctionNewAlignedNothrow: {
		"_ZnwmSt11align_val_tRKSt9nothrow_t", "operator new(unsigned long, std::align_val_t, std::nothrow_t const&)",
	},
	wire.FunctionNewArrayAlignedNothrow: {
		"_ZnamSt11align_val_tRKSt9nothrow_t", "operator new[](unsigned long, std::align_val_t, std::nothrow_t const&)",
	},
	wire.FunctionMallocx:    {"mallocx", ""},
	wire.FunctionTrackAlloc: {"memtrack_track_alloc", ""},
	wire.FunctionRallocx:    {"rallocx", ""},
	wire.FunctionMiMalloc:   {"mi_malloc", ""},
	wire.FunctionMiRealloc:  {"mi_realloc", ""},
	wire.FunctionMiNew:      {"mi_new", ""},
	wire.FunctionTcMalloc:   {"tc_malloc", ""},
	wire.FunctionTcRealloc:  {"tc_realloc", ""},
	wire.FunctionTcNew:      {"tc_new", ""},
}

var releasers = [wire.Releasers]functionNames{
	wire.ReleaserFree:             {"free", ""},
	wire.ReleaserRealloc:          {"realloc", ""},
	wire.ReleaserReallocarray:     {"reallocarray", ""},
	wire.ReleaserFreeSized:        {"free_sized", ""},
	wire.ReleaserFreeAlignedSized: {"free_aligned_sized", ""},
	wire.ReleaserDelete:           {"_ZdlPv", "operator delete(void*)"},
	wire.ReleaserDeleteArray:      {"_ZdaPv", "operator delete[](void*)"},
	wire.ReleaserDeleteSized:      {"_ZdlPvm", "operator delete(void*, unsigned long)"},
	wire.ReleaserDeleteArraySized: {"_ZdaPvm", "operator delete[](void*, unsigned long)"},
	wire.ReleaserDeleteNothrow: {
		"_ZdlPvRKSt9nothrow_t", "operator delete(void*, std::nothrow_t const&)",
	},
	wire.ReleaserDeleteArrayNothrow: {
		"_ZdaPvRKSt9nothrow_t", "operator delete[](void*, std::nothrow_t const&)",
	},
	wire.ReleaserDeleteAligned: {
		"_ZdlPvSt11align_val_t", "operator delete(void*, std::align_val_t)",
	},
	wire.ReleaserDeleteArrayAligned: {
		"_ZdaPvSt11align_val_t", "operator delete[](void*, std::align_val_t)",
	},
	wire.ReleaserDeleteSizedAligned: {
		"_ZdlPvmSt11align_val_t", "operator delete(void*, unsigned long, std::align_val_t)",
	},
	wire.ReleaserDeleteArraySizedAligned: {
		"_ZdaPvmSt11align_val_t", "operator delete[](void*, unsigned long, std::align_val_t)",
	},
	wire.ReleaserDeleteAlignedNothrow: {
		"_ZdlPvSt11align_val_tRKSt9nothrow_t", "operator delete(void*, std::align_val_t, std::nothrow_t const&)",
	},
	wire.ReleaserDeleteArrayAlignedNothrow: {
		"_ZdaPvSt11align_val_tRKSt9nothrow_t", "operator delete[](void*, std::align_val_t, std::nothrow_t const&)",
	},
}

// isHeaderFrame reports whether a frame is one of memtrack.h's functions, which are inlined into the program.
func isHeaderFrame(frame *model.Frame) bool {
	return frame.Inlined && strings.HasPrefix(frame.Function, "memtrack_track_")
}
