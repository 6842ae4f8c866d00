/* The layout of shared memory: the heartbeat page, and the control words of the region and its slots. */
#pragma once

#include "client.h"
#include "sizes.h"
#include "young.h"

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
    /* The address of the variable at which libc's list of open streams begins. */
    uint64_t stream_list;
};

enum { MT_CONTEXT_RANGES = 4 };

/* A stopped thread. Each parked thread keeps its context on its own stack, linked from mt_process.parked. */
struct mt_context {
    uint64_t next;
    uint64_t thread_pointer;
    uint64_t stack_pointer;
    /* The instruction that a signal has interrupted, or 0 if the thread is in a call. */
    uint64_t pc;
    /* Set if frames below stack_pointer may be live, as when a coroutine runs on a local array. */
    uint32_t whole_stack;
    int32_t tid;
    uint64_t registers[16];
    /* Where the vector registers are saved. */
    struct mt_range more_registers[MT_CONTEXT_RANGES];
    /* Frames among the live ones that hold nothing of the program's. */
    struct mt_range dead;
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
    /* The program has called exit or the like, and has not returned from main. Set only where failures are injected. */
    MT_FLAG_CALLED_EXIT = 1 << 15,
};

enum mt_request {
    MT_REQUEST_EXIT = 1,
    MT_REQUEST_CHECK,       /* __lsan_do_recoverable_leak_check */
    MT_REQUEST_FINAL_CHECK, /* __lsan_do_leak_check */
    MT_REQUEST_EXEC,        /* The process is about to run another program. */
    MT_REQUEST_NEWLY_LOST,  /* memtrack_check */
    MT_REQUEST_STATS,       /* Needs no scan. argument: the number of the thread that asks. */
    MT_REQUEST_CLIENT,      /* See mt_client_query. argument: as for MT_REQUEST_STATS. */
    MT_REQUEST_FAILURE,     /* argument: as for MT_REQUEST_STATS. The answer is 1 to fail its last MT_EVENT_OFFER. */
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
    MT_COMMAND_DESCRIBE,  /* Copy the struct stat and then the link of descriptor argument. result: the bytes, or 0. */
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

/* The guarded heap of a process, which is all zeros if it has none. */
struct mt_guards {
    /* Where the blocks that have a guard page lie. */
    struct mt_range pages;
    /* How many blocks have had a guard page. In an exact run, all others have had canaries. */
    uint64_t page_blocks;
    uint64_t is_on;
};

/* The frames that a thread has entered since its allocation was made to fail, as it asks for a scan. They lie where the
 * frames of the failed call were, so what they have not written still has that call's pointers. */
struct mt_later_frames {
    /* They reach from the requester's stack pointer to here. It is 0 if there are none. */
    uint64_t end;
    /* The callee-saved registers of the frame beyond, which those frames may have saved. */
    uint64_t registers[16];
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
    /* The signal of which the process is about to die as it makes MT_REQUEST_EXIT, or 0. */
    uint32_t dying_of;
    /* The ID of the thread whose allocation has been made to fail, or 0. */
    int32_t failed_thread;
    /* Set by the collector when the run's time is up. A thread then answers its SIGSEGV with MT_EVENT_LOOK. */
    uint64_t is_stuck;
    /* The exported __lsan_is_turned_off and __lsan_default_suppressions, or 0. */
    uint64_t turned_off_hook;
    uint64_t suppressions_hook;
    /* Set by the collector for a program of the user's, which then makes MT_REQUEST_EXEC. */
    uint64_t scans_before_exec;
    /* Where the arguments of that exec are. They are roots. */
    struct mt_range exec_roots[2];
    struct mt_context requester;
    struct mt_stats stats;
    struct mt_client_query client;
    /* The function for which MT_FLAG_PRIVATE_ALLOCATOR_CALLS was first raised, padded with zeros. */
    uint8_t unfollowed[64];
    struct mt_rerun rerun;
    struct mt_guards guards;
    struct mt_later_frames later_frames;
};

struct mt_slot {
    struct mt_ring ring;
    struct mt_young_control young;
    struct mt_process process;
};
