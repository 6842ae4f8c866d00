/* What a ring holds.
 *
 * A record is a whole number of words, and never wraps around the ring. Its first word is
 * type | words << 5 | ~value << 16. Its second is the sequence number that orders it among all the process's rings.
 * Each comment below gives the value and then the further words, separated by semicolons. */
#pragma once

#include "sizes.h"
#include "young.h"

enum mt_record {
    MT_RECORD_PAD = 1,      /* A single word. The next record is at the start of the ring. */
    MT_RECORD_ALLOC,        /* address; the size word. */
    MT_RECORD_STACK,        /* The stack word; new frames, outermost first. */
    MT_RECORD_FREE,         /* address; a release word (frees.h), which a sampled run may leave out. */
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
    MT_RECORD_EVENT,        /* See events.h. */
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
    /* The rest of a stack word: two flags, and how many outer frames the stack shares with the ring's previous one. A
     * transient stack is only for the release that follows, so the collector need not keep all of it. */
    MT_STACK_CUT = 1 << MT_STACK_NUMBER_BITS,
    MT_STACK_TRANSIENT = 2 * MT_STACK_CUT,
    MT_KEPT_SHIFT = MT_STACK_NUMBER_BITS + 2,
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
