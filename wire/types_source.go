//go:build ignore

// This is the input from which `make generate` writes types_gen.go.

package wire

// #include "wire.h"
import "C"

type (
	Hello        C.struct_mt_hello
	Welcome      C.struct_mt_welcome
	Injection    C.struct_mt_injection
	Heartbeat    C.struct_mt_heartbeat
	Region       C.struct_mt_region
	Ring         C.struct_mt_ring
	Range        C.struct_mt_range
	Layout       C.struct_mt_layout
	ThreadFields C.struct_mt_thread_fields
	Context      C.struct_mt_context
	Process      C.struct_mt_process
	Stats        C.struct_mt_stats
	LeakCounts   C.struct_mt_leak_counts
	ClientQuery  C.struct_mt_client_query
	Wanted       C.struct_mt_wanted
	Rerun        C.struct_mt_rerun
	Guards       C.struct_mt_guards
	LaterFrames  C.struct_mt_later_frames
	YoungControl C.struct_mt_young_control
	YoungTable   C.struct_mt_young_table
	Slot         C.struct_mt_slot
)

// generate.sh adds every enumerator. These are the macros.
const (
	Magic              = C.MT_MAGIC
	SignatureFactor    = C.MT_SIGNATURE_FACTOR
	ClientSocketEnding = C.MT_CLIENT_SOCKET_ENDING
)
