/* A server whose heap stays large after its work is done. It leaks nothing.
 *
 *   gcc -g examples/fragmented.c -o fragmented
 *   collect run --inventory -- ./fragmented
 *
 * With an argument it waits before it exits, for `collect inventory PID`. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { REQUESTS = 1000, BODY_BYTES = 32000, TAGS = 50000 };

static char *bodies[REQUESTS], *receipts[REQUESTS], *tags[TAGS];

static char *read_body(void) {
    return memset(malloc(BODY_BYTES), 'x', BODY_BYTES);
}

/* Each receipt lands just after its request's body, and outlives it. */
static char *keep_receipt(int request) {
    char *receipt = malloc(24);
    snprintf(receipt, 24, "request %d", request);
    return receipt;
}

/* glibc's smallest chunk has 32 bytes. */
static char *new_tag(void) {
    return calloc(1, 2);
}

int main(int argc, char **argv) {
    for (int i = 0; i < TAGS; i++)
        tags[i] = new_tag();
    for (int i = 0; i < REQUESTS; i++) {
        bodies[i] = read_body();
        receipts[i] = keep_receipt(i);
    }
    for (int i = 0; i < REQUESTS; i++)
        free(bodies[i]);
    if (argc > 1) {
        fprintf(stderr, "%s waits as pid %d\n", argv[0], getpid());
        pause();
    }
    return !tags[0] || !receipts[0];
}
