/* Finds Valgrind's client requests in machine code, and turns them into calls. A port adds arch_client_NAME.c. */
#pragma once

#include "arch.h"

/* Marks a function that may run before the vector registers have been saved. */
#define MT_NO_VECTORS __attribute__((target("no-sse")))

struct mt_client_call {
    /* The request's code, which its arguments follow. */
    const uint64_t *words;
    /* This starts as the default. */
    uint64_t *result;
    uintptr_t pc;
    /* Set by mt_call_keeping_vectors: the low two words of each of the first 16 vector registers. */
    const void *vectors;
    /* The program's registers, of which the unwinders know too. */
    const ucontext_t *program;
};

/* Returns the first run of bytes in a range that is the same as a request, or NULL. */
uint8_t *mt_find_request(uint8_t *start, const uint8_t *end);
/* Tells whether the bytes before a request, from `lowest` on, could be the code that prepares one. */
bool mt_prepares_request(const uint8_t *lowest, const uint8_t *request);

typedef void mt_request_handler(struct mt_client_call *call);
/* Overwrites a request, which no thread may be running, with a call of a handler. That must be MT_NO_VECTORS, and the
 * same for all. */
void mt_redirect_request(uint8_t *request, mt_request_handler *handler);

/* Lets the handler call an ordinary function. */
void mt_call_keeping_vectors(struct mt_client_call *call, mt_request_handler *function);
