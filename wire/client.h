/* Valgrind's client requests, which a program makes under memtrack-valgrind. */
#pragma once

#include "sizes.h"

/* Valgrind's codes for the requests that the library tells apart. Those of a tool begin with two letters. */
enum mt_client_code {
    MT_CLIENT_RUNNING_ON_VALGRIND = 0x1001,
    MT_CLIENT_DISCARD_TRANSLATIONS = 0x1002,
    MT_CLIENT_COUNT_ERRORS = 0x1201,
    MT_CLIENT_MALLOCLIKE_BLOCK = 0x1301,
    MT_CLIENT_FREELIKE_BLOCK,
    MT_CLIENT_CREATE_MEMPOOL,
    MT_CLIENT_DESTROY_MEMPOOL,
    MT_CLIENT_MEMPOOL_ALLOC,
    MT_CLIENT_MEMPOOL_FREE,
    MT_CLIENT_MEMPOOL_TRIM,
    MT_CLIENT_MOVE_MEMPOOL,
    MT_CLIENT_MEMPOOL_CHANGE,
    MT_CLIENT_MEMPOOL_EXISTS,
    MT_CLIENT_RESIZEINPLACE_BLOCK,
    MT_CLIENT_PRINTF = 0x1403,
    MT_CLIENT_PRINTF_BACKTRACE,
    MT_CLIENT_STACK_REGISTER = 0x1501,
    MT_CLIENT_STACK_DEREGISTER,
    MT_CLIENT_STACK_CHANGE,
    MT_CLIENT_CHANGE_ERROR_REPORTING = 0x1801,
    MT_CLIENT_MAKE_MEM_UNDEFINED = 0x4d430001,
    MT_CLIENT_MAKE_MEM_DEFINED,
    MT_CLIENT_DO_LEAK_CHECK = 0x4d430006,
    MT_CLIENT_COUNT_LEAKS,
    MT_CLIENT_COUNT_LEAK_BLOCKS = 0x4d43000c,

    /* The value of MT_EVENT_CLIENT_REQUEST is a code. Its words are the request's first arguments, or the text of a
     * printf. These two codes are memtrack's own. */
    MT_CLIENT_NOT_REDIRECTED = 0, /* As text, the path of a module whose code cannot be changed. */
    MT_CLIENT_NOT_HONOURED,       /* The code of such a request. */
};
enum { MT_CLIENT_ARGUMENTS = 4 };

/* The answer to a leak check, in the order of the arguments of VALGRIND_COUNT_LEAKS. */
enum { MT_COUNT_LOST, MT_COUNT_POSSIBLE, MT_COUNT_REACHABLE, MT_COUNT_SUPPRESSED, MT_COUNTS };
struct mt_leak_counts {
    uint64_t bytes[MT_COUNTS];
    uint64_t blocks[MT_COUNTS];
};

/* A request that the collector answers, as MT_REQUEST_CLIENT. */
struct mt_client_query {
    uint64_t code;
    uint64_t arguments[2];
    /* A request is no call, so any register may hold a pointer. The general ones are in DWARF's order. */
    uint64_t pc;
    uint64_t registers[16];
    uint64_t vectors[16][2];
    struct mt_leak_counts counts;
};

/* The socket of a run that honours requests ends in this, so that the library knows before its handshake. */
#define MT_CLIENT_SOCKET_ENDING "-valgrind.sock"
