/* The one definition of everything that passes between the library and the collector. The Go types are generated from
 * it, so after a change run `make generate`, and raise MT_PROTOCOL.
 *
 * A process does one handshake on a socket: it sends mt_hello, receives mt_welcome, and sends its /proc descriptors.
 * From then on it uses only the shared region that it was given, which its forks inherit. The region is a header
 * followed by slots and then by young tables. Each slot has a page of control words and one ring. The collector trusts
 * nothing in the region. */
#ifndef MEMTRACK_WIRE_H
#define MEMTRACK_WIRE_H

#include <stdint.h>

#define MT_MAGIC 0x6b636172746d656dULL /* "memtrack" */

enum {
    MT_PROTOCOL = 4,

    /* The unit in which the region is laid out. It is not the kernel's page size, though it must be a multiple of
     * it. */
    MT_PAGE = 4096,
    MT_MAX_SLOTS = 65536,
    MT_REGION_HEADER_BYTES = 3 * MT_PAGE,
    MT_RING_WORDS = 65536,
    MT_RING_BYTES = 8 * MT_RING_WORDS,
    /* A process copies memory that the collector cannot read into its window. Only its first slot maps one. */
    MT_WINDOW_BYTES = 31 * MT_PAGE,
    MT_SLOT_BYTES = MT_PAGE + MT_RING_BYTES + MT_WINDOW_BYTES,
    /* A writer checks the reader's position only once in this many words. The words between two checks are a lease. */
    MT_LEASE_WORDS = 4096,

    /* The signal that parks a thread for a scan. */
    MT_STOP_SIGNAL = 33,

    MT_MAX_FRAMES = 512,
    MT_CACHED_STACKS = 4095,
    MT_MAX_TEXT_BYTES = 8192,
    MT_MAX_BUILD_ID_BYTES = 64,
    MT_RUN_VALUE_BYTES = 184,
    MT_SKIP_BYTES = 2048,
    /* Longer names of loops, actors and pools are truncated. */
    MT_MAX_NAME_BYTES = 255,
    /* So are longer names of test cases. */
    MT_MAX_CASE_BYTES = 511,
};

/* ---- The handshake ---- */

/* How the library found this collector. */
enum mt_route {
    MT_ROUTE_RUN = 1, /* MEMTRACK_RUN. The process is part of a tree, and its claim proves that. */
    MT_ROUTE_SOCKET,  /* MEMTRACK_SOCKET. */
    MT_ROUTE_DEFAULT, /* The user's default socket; the process becomes a root. */
    MT_ROUTE_SPAWNED, /* A collector that the process has just started; it becomes a root. */
};

/* The first three fields of a hello and a welcome keep their places in every version. */
struct mt_hello {
    uint64_t magic;
    uint32_t protocol;
    uint32_t layout;
    uint64_t claim[2];
    uint16_t route;
    /* Set by a process that has no free descriptors, to ask for System V segments instead. */
    uint16_t wants_segments;
    int32_t pid;
};

enum mt_refusal {
    MT_ACCEPTED,
    MT_REFUSED_VERSION,
    MT_REFUSED_USER,
    MT_REFUSED_ENDED,
    MT_REFUSED_RESOURCES,
};

/* Whether a root that goes unchecked exits with MT_STATUS_ERROR in place of 0. A collector that cannot tell leaves the
 * decision to the library. */
enum mt_gate { MT_GATE_UNKNOWN, MT_GATE_KEEPS_STATUS, MT_GATE_FAILS };
enum { MT_STATUS_ERROR = 125 };

struct mt_welcome {
    uint64_t magic;
    uint32_t protocol;
    uint32_t layout;
    uint32_t refusal;
    uint32_t slots;
    /* The second half of MEMTRACK_RUN's token. Another program that has taken the socket's name cannot know it. */
    uint64_t proof[2];
    uint64_t sample_interval;
    uint64_t seed;
    uint32_t exit_timeout_ms;
    /* Set for a root whose exit status the collector decides. It must wait at its exit even if it never allocated. */
    uint16_t must_wait;
    /* An mt_gate. A refusal has one too. */
    uint16_t gate;
    /* System V identifiers that replace the two descriptors when a memfd cannot be used, or -1. */
    int32_t region_segment;
    int32_t heartbeat_segment;
    /* Set if sequence numbers must also be times, so that sampled accesses can be placed among the records. */
    uint16_t timed_sequence;
    /* Set if the collector examines every process as it exits, even one that has recorded nothing. */
    uint16_t takes_inventory;
    /* The allocation at which to raise SIGTRAP, or 0, and the number of its thread, or 0 for every thread. */
    uint32_t break_thread;
    uint64_t break_ordinal;
    /* Set if each thread counts its allocations, as it must for break_ordinal and in a rerun. */
    uint32_t counts_allocations;
    /* Set in a rerun of --explain. See mt_rerun. */
    uint32_t is_rerun;
    /* The value of MEMTRACK_RUN for a root to pass on, or empty. */
    uint8_t run_value[MT_RUN_VALUE_BYTES];
    /* The globs of --skip. Each ends with a zero byte, and an empty one ends the list. */
    uint8_t skip[MT_SKIP_BYTES];
};

/* The handshake's last message is one byte of these flags. They say which descriptors come with it, in this order. A
 * process that got no usable welcome, and so runs untracked, sends MT_SENDS_NOTHING_MORE. */
enum { MT_SENDS_MEM = 1, MT_SENDS_MAPS = 2, MT_SENDS_PAGEMAP = 4, MT_SENDS_NOTHING_MORE = 128 };

/* ---- Shared memory ---- */

/* One page per collector, read-only to programs. */
struct mt_heartbeat {
    /* A robust futex: the kernel sets MT_OWNER_DIED in it when the collector dies. */
    uint32_t owner;
    /* Changes while the collector runs, so that a waiting program can tell a busy collector from a stopped one. */
    uint32_t beats;
    /* Set when the run is over. Programs that still run then stop tracking without a message. */
    uint32_t closed;
    /* Set while job control has stopped `collect run`. Programs wait for it as long as that lasts. */
    uint32_t suspended;
    uint64_t robust_link;
};
enum { MT_OWNER_DIED = 0x40000000 };
/* The values of closed. */
enum {
    MT_CLOSED_AT_END = 1,
    /* The collector is dying, and has told the user why. */
    MT_CLOSED_BY_FAILURE,
    /* The user has stopped a listener, whose report names the programs that were still running. */
    MT_CLOSED_BY_USER,
};

struct mt_region {
    uint32_t last_generation;
    uint32_t unused;
    /* A process sets a slot's bit to take it; the collector clears it after zeroing the slot. */
    uint64_t taken[MT_MAX_SLOTS / 64];
};

/* Positions count all the words that the ring has ever held, so they never wrap. */
struct mt_ring {
    /* Stored with release order, after the record. */
    uint64_t head;
    /* The latest record's sequence number, stored after head. The tallies that follow the record share it. */
    uint64_t sequence;
    /* While the writer uses the young table, the state in which it has found it. Otherwise 0. */
    uint64_t uses_table;
    /* Set from when a realloc takes a block out of the young table until its outcome is recorded. */
    uint32_t is_resizing;
    /* Set for good once a hook was abandoned with either of those two set, so that its tally may be missing. */
    uint32_t lost_count;
    uint64_t writer_padding[12];
    uint64_t tail;
    /* The collector gives the pages outside [tail, lease_end) back to the kernel. To exclude a new lease meanwhile, it
     * stores trimming and then loads lease_end, while the writer stores lease_end and then loads trimming. */
    uint64_t lease_end;
    uint32_t trimming;
    /* A futex, set by a writer that is waiting for room. */
    uint32_t waiting;
    /* The link in the stack mt_process.new_rings. */
    uint32_t next;
    uint32_t reader_padding[25];
};

struct mt_range {
    uint64_t start;
    uint64_t end;
};

/* What libc tells debuggers about its record of a thread: its size, and the offsets of some fields. Each is 0 if libc
 * does not say. */
struct mt_thread_fields {
    uint16_t size, list, tid, cancellation;
};

/* Where the scan finds the parts of a process that it treats specially. */
struct mt_layout {
    struct mt_range libc;
    /* The loader's code and its data. Other modules may lie between them. */
    struct mt_range loader;
    struct mt_range loader_data;
    struct mt_range library;
    /* The module that provides malloc. */
    struct mt_range allocator;
    /* The stack pointer at the start. The arguments and the environment lie above it. */
    uint64_t stack_end;
    uint64_t main_thread_pointer;
    /* What to add to an address in the executable's symbol table. */
    uint64_t executable_bias;
    /* The end of the executable's data. The kernel may list the last part of that data as the heap. */
    uint64_t executable_end;
    struct mt_thread_fields thread_fields;
    /* Nonzero if libc may keep a freed block that has a mapping to itself, and hand it out again. */
    uint64_t caches_mappings;
};

enum { MT_CONTEXT_RANGES = 4 };

/* A stopped thread. Each parked thread keeps its context on its own stack, linked from mt_process.parked. */
struct mt_context {
    uint64_t next;
    uint64_t thread_pointer;
    uint64_t stack_pointer;
    /* Set if frames below stack_pointer may be live, as when a coroutine runs on a local array. */
    uint32_t whole_stack;
    int32_t tid;
    uint64_t registers[16];
    /* Where the vector registers are saved. */
    struct mt_range more_registers[MT_CONTEXT_RANGES];
};

enum mt_state {
    MT_STATE_UNCLAIMED, /* A parent has taken the slot for a child that has not run yet. */
    MT_STATE_RUNNING,
    MT_STATE_EXECING,
    MT_STATE_EXITING,
    MT_STATE_EXITED_EMPTY, /* The process never allocated, so it exited without waiting. */
};

enum mt_flag {
    /* The process may have had more than one thread. */
    MT_FLAG_THREADED = 1 << 0,
    /* The heap has blocks that were never recorded, so all of it must count as roots. */
    MT_FLAG_UNKNOWN_BLOCKS = 1 << 1,
    /* The program has called malloc_usable_size, so it may keep pointers past the bytes that it requested. */
    MT_FLAG_USES_SLOP = 1 << 2,
    /* The process's pid may not be the one that the collector sees. */
    MT_FLAG_NEW_PID_NAMESPACE = 1 << 3,
    MT_FLAG_OWN_MALLOC = 1 << 4,
    MT_FLAG_SANITIZER = 1 << 5,
    MT_FLAG_PRELOADED_SECOND = 1 << 6,
    MT_FLAG_GAVE_UP = 1 << 7,
    MT_FLAG_OUT_OF_SLOTS = 1 << 8,
    MT_FLAG_OUT_OF_MEMORY = 1 << 9,
    MT_FLAG_SCAN_TIMED_OUT = 1 << 10,
    /* The program calls its allocator by one of that one's own functions, and the hooks cannot follow that function. */
    MT_FLAG_PRIVATE_ALLOCATOR_CALLS = 1 << 11,
    /* That function is mi_heap_destroy. */
    MT_FLAG_DESTROYED_HEAP = 1 << 12,
    /* GLib has been told to keep a table of all its slices. */
    MT_FLAG_DEBUGS_SLICES = 1 << 13,
    MT_FLAG_VALGRIND = 1 << 14,
};

enum mt_request {
    MT_REQUEST_EXIT = 1,
    MT_REQUEST_CHECK,       /* __lsan_do_recoverable_leak_check */
    MT_REQUEST_FINAL_CHECK, /* __lsan_do_leak_check */
    MT_REQUEST_EXEC,        /* The process is about to run another program. */
    MT_REQUEST_NEWLY_LOST,  /* memtrack_check */
    MT_REQUEST_STATS,       /* Needs no scan. argument: the number of the thread that asks. */
    /* The requests of a rerun, which need no scan. */
    MT_REQUEST_WANTED, /* Asks the collector to fill in mt_rerun.wanted. */
    MT_REQUEST_OFFER,  /* argument: a new block, inverted; length: its index in wanted. The answer is 1 to follow it. */
};

/* The answer to MT_REQUEST_NEWLY_LOST and MT_REQUEST_STATS. */
struct mt_stats {
    uint64_t allocations;
    uint64_t frees;
    uint64_t allocated_bytes;
    uint64_t live_bytes;
    uint64_t peak_bytes;
    uint64_t actor_bytes;
    uint64_t newly_lost_bytes;
};

enum mt_command {
    MT_COMMAND_FINISH = 1,   /* The answer. argument: the exit status, or whether a check found leaks. */
    MT_COMMAND_PREPARE_STOP, /* Install the handler that parks other threads. */
    MT_COMMAND_FORCE_STOP,   /* Let it park them even inside a hook. */
    MT_COMMAND_READ,         /* Copy length bytes at argument to the window. result: the bytes copied. */
    MT_COMMAND_READ_MAPS,    /* The same for /proc/self/maps, with argument as the offset. */
    MT_COMMAND_CALL,         /* Call the function at argument. result: what it returns. */
    MT_COMMAND_CLOSE_DESCRIPTORS,
    MT_COMMAND_READ_FILE, /* Like MT_COMMAND_READ_MAPS, for the file whose path is in the window. */
    MT_COMMAND_MAKE_ROOM, /* argument: a thread's ID. result: whether its stack now has room for the stop signal. */
};

enum mt_turn { MT_TURN_NOBODY, MT_TURN_COLLECTOR, MT_TURN_PROGRAM };

/* A stack's signature is the same in every run, wherever the modules are loaded. It starts as 0. For each return
 * address, outermost first, the offset in MT_PAGE is added, and the sum is multiplied by this. */
#define MT_SIGNATURE_FACTOR 0x9e3779b97f4a7c15ULL

enum { MT_WANTED_BLOCKS = 4, MT_WATCHED_ADDRESSES = 16 };

/* Describes a block that the collector wants to be offered. */
struct mt_wanted {
    uint64_t signature;
    /* The lowest and the highest ordinal that will do. */
    uint64_t first_ordinal, last_ordinal;
    /* How many blocks that match are still to be passed over. The library counts it down. */
    int64_t skip;
    /* The number of the thread, or 0 for any. */
    uint32_t thread;
    /* The other fields count only while this is set. */
    uint32_t is_open;
};

/* The first argument of the trap function. The second is an address, inverted so that it leaves no pointer behind. */
enum mt_trap {
    MT_TRAP_ALLOCATED = 1, /* An offer has been taken. The third argument is the index in wanted. */
    MT_TRAP_RELEASING,     /* A watched block is about to be freed. */
    MT_TRAP_RESIZING,      /* A watched block is about to be resized. */
    MT_TRAP_UNMAPPING,     /* A range with a watched address is about to go. The third argument is its length. */
    MT_TRAP_ENDING,        /* The process is about to ask for its last scan. */
};

/* In a rerun, the collector follows some blocks as a debugger. The library finds those blocks for it, and tells it when
 * a block that holds a pointer to them goes. It does so by calling an empty function, on which the collector has a
 * breakpoint. Unlike a signal, that does no harm once the collector has gone. */
struct mt_rerun {
    /* The address of that function. */
    uint64_t trap;
    /* Set by the collector when it has answered MT_REQUEST_WANTED. */
    uint64_t knows_wanted;
    struct mt_wanted wanted[MT_WANTED_BLOCKS];
    /* Each is inverted. A 0 ends the list. */
    uint64_t watched[MT_WATCHED_ADDRESSES];
};

struct mt_process {
    /* The futex on which the collector sleeps. */
    uint32_t doorbell;
    /* A writer rings the doorbell when this many words are unread. */
    uint32_t wake_at;
    /* A stack of the slots of new rings. Each link is a slot's index plus one, and 0 ends the stack. */
    uint32_t new_rings;
    uint32_t flags;
    /* The high half is this process's generation, and the low half is a stack of its new children's slots. The
     * collector zeroes it when it stops listening, so that a late child cannot announce itself to the slot's next
     * owner. */
    uint64_t new_children;
    /* How many records were dropped because a ring was full. */
    uint64_t dropped;
    /* How many of the dropped records are frees that are still to be sent. */
    uint64_t pending_frees;

    /* The link in the parent's new_children. */
    uint32_t next_child;
    uint32_t state;
    int32_t status;
    int32_t pid;
    int32_t parent_pid;
    /* Set by a collector that has stopped reading this process. */
    uint32_t dismissed;
    uint64_t started_ns;
    uint64_t execed_ns;
    /* A child has inherited the effects of its parent's records up to this sequence number. */
    uint64_t cut;
    struct mt_layout layout;

    /* The request channel. The program makes a request, and then runs the collector's commands until MT_COMMAND_FINISH.
     * turn is a futex that says which side is to act. */
    uint32_t turn;
    uint32_t request;
    uint32_t command;
    /* A futex, set while the collector waits for a moment at which no thread is inside realloc. */
    uint32_t holds_reallocs;
    uint64_t argument;
    uint64_t length;
    uint64_t result;
    uint64_t parked;
    /* Set by the collector at the exit of a root. */
    uint32_t is_root;
    /* The signal that has cut the scan at the exit short, and of which the process dies. */
    uint32_t interrupted_by;
    /* The exported __lsan_is_turned_off and __lsan_default_suppressions, or 0. */
    uint64_t turned_off_hook;
    uint64_t suppressions_hook;
    /* Set by the collector for a program of the user's, which then makes MT_REQUEST_EXEC. */
    uint64_t scans_before_exec;
    /* Where the arguments of that exec are. They are roots. */
    struct mt_range exec_roots[2];
    struct mt_context requester;
    struct mt_stats stats;
    /* The function for which MT_FLAG_PRIVATE_ALLOCATOR_CALLS was first raised, padded with zeros. */
    uint8_t unfollowed[64];
    struct mt_rerun rerun;
};

/* ---- The young table ----
 *
 * Most blocks are freed soon. So a busy process keeps its new blocks in a table of its own, with a cell for each
 * granule of the heap, and sends only a tally of each allocation and free. The allocator never lets two threads have
 * one address at once, so a cell needs no lock.
 *
 * The table is open or closed, and each opening begins an epoch. Only the collector opens it, but either side may close
 * it. The collector then promotes its blocks: it copies them to the live table, and clears the cells for the next
 * epoch. A block that is not young, whether it was promoted or never had a cell, has records instead of tallies. */
enum {
    MT_YOUNG_TABLES = 1024,
    MT_YOUNG_PAGES = 16384,
    MT_FEW_YOUNG_PAGES = 2048,
    MT_YOUNG_CELLS = MT_PAGE / 8,
    MT_YOUNG_ENTRIES = 2 * MT_YOUNG_PAGES,
    /* Below this bit, an entry of the directory has the index of a page's first cell. Above it is the number of that
     * cell's granule, divided by MT_YOUNG_CELLS. The first page is never taken, so a free entry leads to no block. */
    MT_ENTRY_SHIFT = 23,

    /* The fields of the state: a flag, how many holds keep the table from being opened, and the epoch. */
    MT_YOUNG_OPEN = 1,
    MT_YOUNG_HOLD = 2,
    MT_EPOCH_SHIFT = 32,

    /* A ticket stands for a site during one epoch. A writer takes tickets by the book, and book 0 is not used. */
    MT_TICKET_BITS = 20,
    MT_BOOK_TICKETS = 256,
    MT_BOOKS = (1 << MT_TICKET_BITS) / MT_BOOK_TICKETS,

    /* The fields of a cell: the low bits of the block's address and of its ordinal, its ticket, and its size. The rest
     * of the ordinal follows from that of the book's first ticket. A cell without a block is 0. */
    MT_CELL_ADDRESS_BITS = 5,
    MT_CELL_ORDINAL_BITS = 25,
    MT_CELL_TICKET_SHIFT = MT_CELL_ADDRESS_BITS + MT_CELL_ORDINAL_BITS,
    MT_CELL_SIZE_SHIFT = MT_CELL_TICKET_SHIFT + MT_TICKET_BITS,
};

/* Every allocation and free reads this, so it has cache lines to itself. */
struct mt_young_control {
    uint64_t state;
    /* The index of the process's table, plus one. The collector sets it before it first opens the table. */
    uint32_t table_number;
    /* Set if the epoch may have more than MT_FEW_YOUNG_PAGES. It changes only before the table is opened. */
    uint32_t is_whole;
    /* A granule has 2 to this power bytes. The library sets it before it first uses the table. */
    uint32_t granule_bits;
    uint32_t padding[27];
};

struct mt_young_table {
    /* How many pages and books have been taken in this epoch. Each may pass its limit by a few. */
    uint32_t pages_taken, books_taken;
    uint32_t page_limit;
    uint32_t padding[MT_PAGE / 4 - 3];
    /* An open-addressed hash table, whose free entries are 0. */
    uint64_t directory[MT_YOUNG_ENTRIES];
    uint64_t cells[MT_YOUNG_PAGES * MT_YOUNG_CELLS];
};

struct mt_slot {
    struct mt_ring ring;
    struct mt_young_control young;
    struct mt_process process;
};

/* ---- Records ----
 *
 * A record is a whole number of words, and never wraps around the ring. Its first word is type | words << 5 | ~value <<
 * 16. Its second is the sequence number that orders it among all the process's rings. Each comment below gives the
 * value and then the further words, separated by semicolons. */
enum mt_record {
    MT_RECORD_PAD = 1,      /* A single word. The next record is at the start of the ring. */
    MT_RECORD_ALLOC,        /* address; the size word. */
    MT_RECORD_STACK,        /* The stack word; new frames, outermost first. */
    MT_RECORD_FREE,         /* address; the caller, unless it is that of the ring's last free. */
    MT_RECORD_REALLOC_FREE, /* As for FREE. The ring's next ALLOC or REALLOC_END gives the outcome. */
    MT_RECORD_REALLOC_END,  /* The old block if realloc failed, or 0; if it was young, its cell and its tally. */
    MT_RECORD_TALLY,        /* A single word; see below. */
    MT_RECORD_FOLD,         /* The ticket of the last allocation, or 0; tallies. With none, it only begins a run. */
    MT_RECORD_TICKET,       /* The ticket; a size word without a size; the epoch; the allocation's ordinal. */
    MT_RECORD_PROMOTE,      /* 0; the epoch that has been closed. Or an address; that epoch; the address's cell. */
    MT_RECORD_THREAD,       /* The number of the thread that writes; how many allocations it has made. */
    MT_RECORD_MODULE,       /* start; end; bias; build ID as text; path as text. */
    MT_RECORD_UNLOAD,       /* start. */
    MT_RECORD_EXECUTABLE,   /* 0; its path as text. */
    MT_RECORD_ARGUMENT,     /* 0; text. */
    MT_RECORD_LIBRARY,      /* The bias of a library present at the start; its path as text. memtrack's is first. */
    MT_RECORD_FORK,         /* The child's slot. */
    MT_RECORD_FORK_END,     /* The child's slot; its pid, or 0 if the fork failed. */
    MT_RECORD_SPAWN,        /* The pid of a child that is about to exec. The run waits for its hello. */
    MT_RECORD_PROGRAM,      /* enum mt_launch; the time that identifies it; a pid; as texts, a path and argv[1]. */
    MT_RECORD_CLAIM,        /* start; end; enum mt_owner. */
    MT_RECORD_IGNORE,       /* An address in a block that is to be a root. */
    MT_RECORD_ROOT_REGION,  /* start; end; 1 to add or 0 to remove. */
    MT_RECORD_ACTOR,        /* 0; the thread's actor as text, which is empty for none. */
    MT_RECORD_LOOP_BEGIN,   /* 0; the loop's name as text. */
    MT_RECORD_LOOP_END,     /* How many iterations ended (over 1 after skipped records); the name as text. */
    MT_RECORD_SPACE,        /* 0; as text, the pool of the ring's next MT_FUNCTION_TRACK_ALLOC. */
    MT_RECORD_POOL_FREE,    /* address; the caller; the pool's name as text. */
    MT_RECORD_MAPPING,      /* start; end; enum mt_mapping. */
    MT_RECORD_POOL_MODULE,  /* 0; as text, the path of a module that may have an allocator of its own. */
    MT_RECORD_CASE,         /* A return address that stacks in the case have, or 0; its name, or none, as text. */
    MT_RECORD_TYPES,
};
/* Text is a word with its length in bytes, then the bytes, padded to a whole word. */

/* A writer that finds the young table closed sends MT_RECORD_PROMOTE before any record of a block. One that was
 * changing a cell as the table closed cannot know whether the collector saw the change, so it sends the cell too.
 *
 * A tally counts young blocks of one ticket and one size class. Its length field is the number of blocks, which is 1
 * outside a fold. A writer folds a long stretch of tallies into a few, which add up to the same and pass through the
 * same peak. It publishes the fold right after the stretch, and then gives the stretch's first word MT_TALLY_FOLDED and
 * the stretch's length. The collector reads either the stretch or the fold. */
enum {
    MT_MAX_STRETCH = 1024,
    MT_TALLY_FOLDED = 1 << 16,
    /* The block was its thread's latest. */
    MT_TALLY_TEMPORARY = 1 << 18,
    MT_TALLY_FREE = 1 << 19,
    MT_TALLY_TICKET_SHIFT = 20,
    MT_TALLY_BYTES_SHIFT = MT_TALLY_TICKET_SHIFT + MT_TICKET_BITS,
};

/* A launch is the start of a program, by the process or by its child. Its first record has the path, and says whether
 * the library will be in that program. It also has the start of the first argument, which tells `collect run` from the
 * other subcommands. The later ones have the pid. */
enum mt_launch {
    MT_LAUNCH_FOLLOWED,
    MT_LAUNCH_UNFIT,      /* The program is static, setuid, or for another processor or C library. */
    MT_LAUNCH_NO_LIBRARY, /* The program could not read the library's file. */
    MT_LAUNCH_NO_ROOM,    /* The library's variables do not fit in its environment. */
    MT_LAUNCH_FILTERED,   /* It lacks them, and will run under a seccomp filter that may forbid the handshake. */
    MT_LAUNCH_STARTED,
    MT_LAUNCH_FAILED,
    MT_LAUNCH_SIGNALLED, /* The process sends a signal, which may end a launch. The pid is as kill takes it. */
    MT_LAUNCH_ELSEWHERE, /* A first record: the program's environment names another collector. */
};

/* What the program does to a range. The record is written before memory is unmapped, but after it is mapped. */
enum mt_mapping { MT_MAPPING_UNMAPPED, MT_MAPPING_MAPPED, MT_MAPPING_REMAPPED };
enum mt_owner { MT_OWNER_NOBODY, MT_OWNER_PROGRAM, MT_OWNER_ALLOCATOR, MT_OWNER_MEMTRACK };

enum {
    MT_TYPE_BITS = 5,
    MT_LENGTH_BITS = 11,
    MT_VALUE_SHIFT = MT_TYPE_BITS + MT_LENGTH_BITS,

    /* A stack word and a size word both begin with the number of a stack. A ring's stacks are numbered up to and
     * including MT_CACHED_STACKS, and a number means the stack that the ring last sent under it. */
    MT_STACK_NUMBER_BITS = 12,
    /* The rest of a stack word: a flag, and how many outer frames the stack shares with the ring's previous one. */
    MT_STACK_CUT = 1 << MT_STACK_NUMBER_BITS,
    MT_KEPT_SHIFT = MT_STACK_NUMBER_BITS + 1,
    /* The rest of a size word. */
    MT_FUNCTION_SHIFT = MT_STACK_NUMBER_BITS,
    MT_FUNCTION_BITS = 5,
    MT_IGNORED = 1 << 17,
    MT_SIZE_SHIFT = 18,
};

enum mt_function {
    MT_FUNCTION_MALLOC,
    MT_FUNCTION_CALLOC,
    MT_FUNCTION_REALLOC,
    MT_FUNCTION_REALLOCARRAY,
    MT_FUNCTION_POSIX_MEMALIGN,
    MT_FUNCTION_ALIGNED_ALLOC,
    MT_FUNCTION_MEMALIGN,
    MT_FUNCTION_VALLOC,
    MT_FUNCTION_PVALLOC,
    MT_FUNCTION_NEW,
    MT_FUNCTION_NEW_ARRAY,
    MT_FUNCTION_NEW_NOTHROW,
    MT_FUNCTION_NEW_ARRAY_NOTHROW,
    MT_FUNCTION_NEW_ALIGNED,
    MT_FUNCTION_NEW_ARRAY_ALIGNED,
    MT_FUNCTION_NEW_ALIGNED_NOTHROW,
    MT_FUNCTION_NEW_ARRAY_ALIGNED_NOTHROW,
    MT_FUNCTION_MALLOCX,
    MT_FUNCTION_RALLOCX,
    MT_FUNCTION_TRACK_ALLOC,
    /* Each of these stands for all of its allocator's functions of that kind. */
    MT_FUNCTION_MI_MALLOC,
    MT_FUNCTION_MI_REALLOC,
    MT_FUNCTION_MI_NEW,
    MT_FUNCTION_TC_MALLOC,
    MT_FUNCTION_TC_REALLOC,
    MT_FUNCTION_TC_NEW,
    MT_FUNCTIONS,
};

enum {
    MT_LAYOUT_HASH =
        (sizeof(struct mt_welcome) * 7919 + sizeof(struct mt_slot) * 1009 + sizeof(struct mt_context) * 101 +
         sizeof(struct mt_hello) * 31 + MT_SLOT_BYTES + MT_RECORD_TYPES * 65537 + MT_FUNCTIONS * 524287),
};

_Static_assert(sizeof(struct mt_ring) == 256, "each side of a ring has cache lines of its own");
_Static_assert(MT_YOUNG_PAGES *MT_YOUNG_CELLS == 1 << MT_ENTRY_SHIFT, "an entry can lead only to a cell");
_Static_assert(sizeof(struct mt_young_table) % MT_PAGE == 0, "young tables start on pages");
_Static_assert(MT_MAX_STRETCH <= 1 << (MT_CELL_SIZE_SHIFT - MT_TALLY_BYTES_SHIFT), "a stretch's bytes fit a tally");
_Static_assert(sizeof(struct mt_slot) <= MT_PAGE, "a slot's control words fit its first page");
_Static_assert(sizeof(struct mt_region) <= MT_REGION_HEADER_BYTES, "the region's header fits");
_Static_assert(MT_RECORD_TYPES <= 1 << MT_TYPE_BITS && MT_FUNCTIONS <= 1 << MT_FUNCTION_BITS, "the enumerations fit");
_Static_assert(MT_CACHED_STACKS < 1 << MT_STACK_NUMBER_BITS, "a stack's number fits");
_Static_assert(MT_MAX_TEXT_BYTES / 8 + 32 < 1 << MT_LENGTH_BITS, "the longest record fits");

#endif
