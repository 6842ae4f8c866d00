/* Functions that call free. Those whose names start with "wraps_" only pass a pointer on. */
#include <stdlib.h>

#include "cases.h"

struct message {
    char *subject;
    size_t size;
};

STEP void wraps_plain(void *block)
{
    if (block)
        free(block);
    DONE();
}

STEP void wraps_with_header(const char *file, void *block)
{
    size_t *header = (size_t *)block - 2;
    steps = *header + *file;
    free(header);
    DONE();
}

STEP void typed(struct message *message)
{
    free(message);
    DONE();
}

STEP void callback(void *data)
{
    struct message *message = data;
    steps = message->size;
    free(message);
    DONE();
}

static void *volatile any;

int main(void)
{
    wraps_plain(any);
    wraps_with_header(__FILE__, any);
    typed(any);
    callback(any);
    return 0;
}
