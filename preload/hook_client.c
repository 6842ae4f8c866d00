#include "hook_client.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "guard.h"
#include "guard_watch.h"
#include "hook_api.h"
#include "hook_cases_frameworks.h"
#include "life_request.h"
#include "record_event.h"

enum { MAX_PRINTED_BYTES = 1024 };

/* What the latest leak check has found. */
static struct mt_leak_counts counts;
/* Set once the program has told of a pool. */
static bool has_pools;
static uint64_t registered_stacks;
/* A cache of the requests that are known not to be honoured, each as a mix of its code and its address. */
static MT_LARGE uint64_t reported[512];

static void report_not_honoured(struct mt_client_call *call) {
    mt_send_event(MT_THIS_FRAME, MT_EVENT_CLIENT_REQUEST, MT_CLIENT_NOT_HONOURED, call->words, 1);
}

static void pass_on(struct mt_client_call *call) {
    const uint64_t *words = call->words;
    mt_send_event(NULL, MT_EVENT_CLIENT_REQUEST, words[0], words + 1, MT_CLIENT_ARGUMENTS);
}

static void change_pool(struct mt_client_call *call) {
    struct mt_thread_writer *writer = mt_enter(MT_THIS_FRAME);
    if (!writer)
        return;
    const uint64_t *words = call->words;
    mt_store(&has_pools, true);
    mt_note_case(writer);
    mt_keep_table_closed(writer);
    mt_write_event(writer, MT_THIS_FRAME, MT_EVENT_CLIENT_REQUEST, words[0], words + 1, MT_CLIENT_ARGUMENTS);
    mt_leave(writer);
}

static void print(struct mt_client_call *call) {
    const uint64_t *words = call->words;
    uint64_t text[1 + MAX_PRINTED_BYTES / 8];
    int saved = errno;
    va_list arguments;
    va_copy(arguments, *(va_list *)words[2]);
    int length = vsnprintf((char *)(text + 1), MAX_PRINTED_BYTES, (const char *)words[1], arguments);
    va_end(arguments);
    errno = saved;
    if (length < 0)
        return;
    text[0] = length < MAX_PRINTED_BYTES ? (size_t)length : MAX_PRINTED_BYTES - 1;
    mt_send_event(words[0] == MT_CLIENT_PRINTF_BACKTRACE ? MT_THIS_FRAME : NULL, MT_EVENT_CLIENT_REQUEST, words[0],
                  text, mt_text_words(text[0]));
    *call->result = (size_t)length;
}

static void ask(struct mt_client_call *call) {
    const uint64_t *words = call->words;
    struct mt_client_query query = {words[0], {words[1], words[2]}, .pc = call->pc};
    for (int column = 0; column < (int)mt_count(query.registers); column++)
        query.registers[column] = *mt_saved_register(call->program, column);
    memcpy(query.vectors, call->vectors, sizeof query.vectors);
    /* The collector reads the code around a leak check, and learns of its module from a stack. */
    if (query.code == MT_CLIENT_DO_LEAK_CHECK)
        mt_send_event(MT_THIS_FRAME, MT_EVENT_CLIENT_REQUEST, query.code, NULL, 0);
    /* Some bad accesses would otherwise be noticed only as their blocks are freed. */
    if (query.code == MT_CLIENT_COUNT_ERRORS)
        mt_pause_watches(mt_check_guards);
    int answer = mt_request_client(&query, &counts);
    if (answer >= 0)
        *call->result = (uintptr_t)answer;
}

/* The requests that need no more than this are cheap, and take little stack. */
MT_NO_VECTORS void mt_serve_request(struct mt_client_call *call) {
    const uint64_t *words = call->words;
    switch (words[0]) {
    case MT_CLIENT_RUNNING_ON_VALGRIND:
        *call->result = 1;
        return;
    case MT_CLIENT_COUNT_LEAKS:
    case MT_CLIENT_COUNT_LEAK_BLOCKS:
        for (size_t i = 0; i < MT_COUNTS; i++)
            *(uint64_t *)words[1 + i] = words[0] == MT_CLIENT_COUNT_LEAKS ? counts.bytes[i] : counts.blocks[i];
        return;
    /* memtrack translates no code, and finds the stacks of coroutines by itself. */
    case MT_CLIENT_STACK_REGISTER:
        *call->result = mt_add(&registered_stacks, 1);
        return;
    case MT_CLIENT_STACK_DEREGISTER:
    case MT_CLIENT_STACK_CHANGE:
    case MT_CLIENT_DISCARD_TRANSLATIONS:
        return;
    case MT_CLIENT_DO_LEAK_CHECK:
    case MT_CLIENT_COUNT_ERRORS:
    case MT_CLIENT_MEMPOOL_EXISTS:
        mt_call_keeping_vectors(call, ask);
        return;
    case MT_CLIENT_MALLOCLIKE_BLOCK ... MT_CLIENT_MEMPOOL_CHANGE:
    case MT_CLIENT_RESIZEINPLACE_BLOCK:
        mt_call_keeping_vectors(call, change_pool);
        return;
    case MT_CLIENT_PRINTF:
    case MT_CLIENT_PRINTF_BACKTRACE:
        mt_call_keeping_vectors(call, print);
        return;
    case MT_CLIENT_CHANGE_ERROR_REPORTING:
        mt_call_keeping_vectors(call, pass_on);
        return;
    /* These matter only in that a pool may use the memory of a freed chunk again. */
    case MT_CLIENT_MAKE_MEM_UNDEFINED:
    case MT_CLIENT_MAKE_MEM_DEFINED:
        if (mt_load(&has_pools))
            mt_call_keeping_vectors(call, pass_on);
        break;
    }
    uint64_t mix = (call->pc ^ words[0] << 32) * MT_SIGNATURE_FACTOR;
    uint64_t *place = &reported[(mix >> 32) % mt_count(reported)];
    if (mt_load(place) != mix) {
        mt_store(place, mix);
        mt_call_keeping_vectors(call, report_not_honoured);
    }
}
