//go:build ignore

// This is the input from which `make generate` writes types_gen.go.

package wire

// #include "wire.h"
import "C"

type (
	Hello        C.struct_mt_hello
	Welcome      C.struct_mt_welcome
	Heartbeat    C.struct_mt_heartbeat
	Region       C.struct_mt_region
	Ring         C.struct_mt_ring
	Range        C.struct_mt_range
	Layout       C.struct_mt_layout
	ThreadFields C.struct_mt_thread_fields
	Context      C.struct_mt_context
	Process      C.struct_mt_process
	Stats        C.struct_mt_stats
	Wanted       C.struct_mt_wanted
	Rerun        C.struct_mt_rerun
	YoungControl C.struct_mt_young_control
	YoungTable   C.struct_mt_young_table
	Slot         C.struct_mt_slot
)

const (
	Magic                          = C.MT_MAGIC
	Protocol                       = C.MT_PROTOCOL
	Page                           = C.MT_PAGE
	MaxSlots                       = C.MT_MAX_SLOTS
	RegionHeaderBytes              = C.MT_REGION_HEADER_BYTES
	RingWords                      = C.MT_RING_WORDS
	RingBytes                      = C.MT_RING_BYTES
	WindowBytes                    = C.MT_WINDOW_BYTES
	SlotBytes                      = C.MT_SLOT_BYTES
	LeaseWords                     = C.MT_LEASE_WORDS
	StopSignal                     = C.MT_STOP_SIGNAL
	MaxFrames                      = C.MT_MAX_FRAMES
	MaxNameBytes                   = C.MT_MAX_NAME_BYTES
	MaxCaseBytes                   = C.MT_MAX_CASE_BYTES
	RouteRun                       = C.MT_ROUTE_RUN
	RouteSocket                    = C.MT_ROUTE_SOCKET
	RouteDefault                   = C.MT_ROUTE_DEFAULT
	RouteSpawned                   = C.MT_ROUTE_SPAWNED
	Accepted                       = C.MT_ACCEPTED
	ClosedAtEnd                    = C.MT_CLOSED_AT_END
	ClosedByUser                   = C.MT_CLOSED_BY_USER
	GateUnknown                    = C.MT_GATE_UNKNOWN
	GateKeepsStatus                = C.MT_GATE_KEEPS_STATUS
	GateFails                      = C.MT_GATE_FAILS
	RefusedVersion                 = C.MT_REFUSED_VERSION
	RefusedUser                    = C.MT_REFUSED_USER
	RefusedEnded                   = C.MT_REFUSED_ENDED
	RefusedResources               = C.MT_REFUSED_RESOURCES
	SendsNothingMore               = C.MT_SENDS_NOTHING_MORE
	StateUnclaimed                 = C.MT_STATE_UNCLAIMED
	StateRunning                   = C.MT_STATE_RUNNING
	StateExecing                   = C.MT_STATE_EXECING
	StateExiting                   = C.MT_STATE_EXITING
	StateExitedEmpty               = C.MT_STATE_EXITED_EMPTY
	FlagThreaded                   = C.MT_FLAG_THREADED
	FlagUnknownBlocks              = C.MT_FLAG_UNKNOWN_BLOCKS
	FlagUsesSlop                   = C.MT_FLAG_USES_SLOP
	FlagNewPIDNamespace            = C.MT_FLAG_NEW_PID_NAMESPACE
	FlagOwnMalloc                  = C.MT_FLAG_OWN_MALLOC
	FlagSanitizer                  = C.MT_FLAG_SANITIZER
	FlagPreloadedSecond            = C.MT_FLAG_PRELOADED_SECOND
	FlagGaveUp                     = C.MT_FLAG_GAVE_UP
	FlagOutOfSlots                 = C.MT_FLAG_OUT_OF_SLOTS
	FlagOutOfMemory                = C.MT_FLAG_OUT_OF_MEMORY
	FlagScanTimedOut               = C.MT_FLAG_SCAN_TIMED_OUT
	FlagPrivateAllocatorCalls      = C.MT_FLAG_PRIVATE_ALLOCATOR_CALLS
	FlagDestroyedHeap              = C.MT_FLAG_DESTROYED_HEAP
	FlagDebugsSlices               = C.MT_FLAG_DEBUGS_SLICES
	RequestExit                    = C.MT_REQUEST_EXIT
	RequestCheck                   = C.MT_REQUEST_CHECK
	RequestFinalCheck              = C.MT_REQUEST_FINAL_CHECK
	RequestNewlyLost               = C.MT_REQUEST_NEWLY_LOST
	RequestStats                   = C.MT_REQUEST_STATS
	RequestWanted                  = C.MT_REQUEST_WANTED
	RequestOffer                   = C.MT_REQUEST_OFFER
	SignatureFactor                = C.MT_SIGNATURE_FACTOR
	WantedBlocks                   = C.MT_WANTED_BLOCKS
	WatchedAddresses               = C.MT_WATCHED_ADDRESSES
	TrapAllocated                  = C.MT_TRAP_ALLOCATED
	TrapReleasing                  = C.MT_TRAP_RELEASING
	TrapResizing                   = C.MT_TRAP_RESIZING
	TrapUnmapping                  = C.MT_TRAP_UNMAPPING
	TrapEnding                     = C.MT_TRAP_ENDING
	CommandFinish                  = C.MT_COMMAND_FINISH
	CommandPrepareStop             = C.MT_COMMAND_PREPARE_STOP
	CommandForceStop               = C.MT_COMMAND_FORCE_STOP
	CommandRead                    = C.MT_COMMAND_READ
	CommandReadMaps                = C.MT_COMMAND_READ_MAPS
	CommandCall                    = C.MT_COMMAND_CALL
	CommandReadFile                = C.MT_COMMAND_READ_FILE
	CommandCloseDescriptors        = C.MT_COMMAND_CLOSE_DESCRIPTORS
	CommandMakeRoom                = C.MT_COMMAND_MAKE_ROOM
	TurnCollector                  = C.MT_TURN_COLLECTOR
	TurnProgram                    = C.MT_TURN_PROGRAM
	RecordPad                      = C.MT_RECORD_PAD
	RecordAlloc                    = C.MT_RECORD_ALLOC
	RecordStack                    = C.MT_RECORD_STACK
	RecordFree                     = C.MT_RECORD_FREE
	RecordReallocFree              = C.MT_RECORD_REALLOC_FREE
	RecordReallocEnd               = C.MT_RECORD_REALLOC_END
	RecordThread                   = C.MT_RECORD_THREAD
	RecordActor                    = C.MT_RECORD_ACTOR
	RecordLoopBegin                = C.MT_RECORD_LOOP_BEGIN
	RecordLoopEnd                  = C.MT_RECORD_LOOP_END
	RecordSpace                    = C.MT_RECORD_SPACE
	RecordPoolFree                 = C.MT_RECORD_POOL_FREE
	RecordModule                   = C.MT_RECORD_MODULE
	RecordUnload                   = C.MT_RECORD_UNLOAD
	RecordExecutable               = C.MT_RECORD_EXECUTABLE
	RecordArgument                 = C.MT_RECORD_ARGUMENT
	RecordLibrary                  = C.MT_RECORD_LIBRARY
	RecordFork                     = C.MT_RECORD_FORK
	RecordForkEnd                  = C.MT_RECORD_FORK_END
	RecordSpawn                    = C.MT_RECORD_SPAWN
	RecordProgram                  = C.MT_RECORD_PROGRAM
	RecordMapping                  = C.MT_RECORD_MAPPING
	RecordClaim                    = C.MT_RECORD_CLAIM
	RecordIgnore                   = C.MT_RECORD_IGNORE
	RecordRootRegion               = C.MT_RECORD_ROOT_REGION
	RecordPoolModule               = C.MT_RECORD_POOL_MODULE
	RecordCase                     = C.MT_RECORD_CASE
	RecordTypes                    = C.MT_RECORD_TYPES
	MappingUnmapped                = C.MT_MAPPING_UNMAPPED
	MappingRemapped                = C.MT_MAPPING_REMAPPED
	FlagValgrind                   = C.MT_FLAG_VALGRIND
	RequestExec                    = C.MT_REQUEST_EXEC
	LaunchFollowed                 = C.MT_LAUNCH_FOLLOWED
	LaunchUnfit                    = C.MT_LAUNCH_UNFIT
	LaunchNoLibrary                = C.MT_LAUNCH_NO_LIBRARY
	LaunchNoRoom                   = C.MT_LAUNCH_NO_ROOM
	LaunchElsewhere                = C.MT_LAUNCH_ELSEWHERE
	LaunchFiltered                 = C.MT_LAUNCH_FILTERED
	LaunchStarted                  = C.MT_LAUNCH_STARTED
	LaunchFailed                   = C.MT_LAUNCH_FAILED
	LaunchSignalled                = C.MT_LAUNCH_SIGNALLED
	OwnerNobody                    = C.MT_OWNER_NOBODY
	OwnerProgram                   = C.MT_OWNER_PROGRAM
	OwnerAllocator                 = C.MT_OWNER_ALLOCATOR
	OwnerMemtrack                  = C.MT_OWNER_MEMTRACK
	YoungTables                    = C.MT_YOUNG_TABLES
	YoungPages                     = C.MT_YOUNG_PAGES
	FewYoungPages                  = C.MT_FEW_YOUNG_PAGES
	YoungCells                     = C.MT_YOUNG_CELLS
	EntryShift                     = C.MT_ENTRY_SHIFT
	YoungOpen                      = C.MT_YOUNG_OPEN
	YoungHold                      = C.MT_YOUNG_HOLD
	EpochShift                     = C.MT_EPOCH_SHIFT
	TicketBits                     = C.MT_TICKET_BITS
	BookTickets                    = C.MT_BOOK_TICKETS
	Books                          = C.MT_BOOKS
	CellAddressBits                = C.MT_CELL_ADDRESS_BITS
	CellOrdinalBits                = C.MT_CELL_ORDINAL_BITS
	CellTicketShift                = C.MT_CELL_TICKET_SHIFT
	CellSizeShift                  = C.MT_CELL_SIZE_SHIFT
	RecordTally                    = C.MT_RECORD_TALLY
	RecordFold                     = C.MT_RECORD_FOLD
	RecordTicket                   = C.MT_RECORD_TICKET
	RecordPromote                  = C.MT_RECORD_PROMOTE
	MaxStretch                     = C.MT_MAX_STRETCH
	TallyFolded                    = C.MT_TALLY_FOLDED
	TallyTemporary                 = C.MT_TALLY_TEMPORARY
	TallyFree                      = C.MT_TALLY_FREE
	TallyTicketShift               = C.MT_TALLY_TICKET_SHIFT
	TallyBytesShift                = C.MT_TALLY_BYTES_SHIFT
	TypeBits                       = C.MT_TYPE_BITS
	LengthBits                     = C.MT_LENGTH_BITS
	ValueShift                     = C.MT_VALUE_SHIFT
	CachedStacks                   = C.MT_CACHED_STACKS
	StackNumberBits                = C.MT_STACK_NUMBER_BITS
	KeptShift                      = C.MT_KEPT_SHIFT
	FunctionShift                  = C.MT_FUNCTION_SHIFT
	FunctionBits                   = C.MT_FUNCTION_BITS
	StackCut                       = C.MT_STACK_CUT
	Ignored                        = C.MT_IGNORED
	SizeShift                      = C.MT_SIZE_SHIFT
	FunctionMalloc                 = C.MT_FUNCTION_MALLOC
	FunctionCalloc                 = C.MT_FUNCTION_CALLOC
	FunctionRealloc                = C.MT_FUNCTION_REALLOC
	FunctionReallocarray           = C.MT_FUNCTION_REALLOCARRAY
	FunctionPosixMemalign          = C.MT_FUNCTION_POSIX_MEMALIGN
	FunctionAlignedAlloc           = C.MT_FUNCTION_ALIGNED_ALLOC
	FunctionMemalign               = C.MT_FUNCTION_MEMALIGN
	FunctionValloc                 = C.MT_FUNCTION_VALLOC
	FunctionPvalloc                = C.MT_FUNCTION_PVALLOC
	FunctionNew                    = C.MT_FUNCTION_NEW
	FunctionNewArray               = C.MT_FUNCTION_NEW_ARRAY
	FunctionNewNothrow             = C.MT_FUNCTION_NEW_NOTHROW
	FunctionNewArrayNothrow        = C.MT_FUNCTION_NEW_ARRAY_NOTHROW
	FunctionNewAligned             = C.MT_FUNCTION_NEW_ALIGNED
	FunctionNewArrayAligned        = C.MT_FUNCTION_NEW_ARRAY_ALIGNED
	FunctionNewAlignedNothrow      = C.MT_FUNCTION_NEW_ALIGNED_NOTHROW
	FunctionNewArrayAlignedNothrow = C.MT_FUNCTION_NEW_ARRAY_ALIGNED_NOTHROW
	FunctionMallocx                = C.MT_FUNCTION_MALLOCX
	FunctionRallocx                = C.MT_FUNCTION_RALLOCX
	FunctionTrackAlloc             = C.MT_FUNCTION_TRACK_ALLOC
	FunctionMiMalloc               = C.MT_FUNCTION_MI_MALLOC
	FunctionMiRealloc              = C.MT_FUNCTION_MI_REALLOC
	FunctionMiNew                  = C.MT_FUNCTION_MI_NEW
	FunctionTcMalloc               = C.MT_FUNCTION_TC_MALLOC
	FunctionTcRealloc              = C.MT_FUNCTION_TC_REALLOC
	FunctionTcNew                  = C.MT_FUNCTION_TC_NEW
	Functions                      = C.MT_FUNCTIONS
	LayoutHash                     = C.MT_LAYOUT_HASH
)
