// Linked with a library that is named like memtrack's, and whose release() asks for the name of the block's second word.
#include "probe.h"
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))

void release(void *);

struct message {
    char *body, *subject;
};

NOINLINE void message_free(struct message *message)
{
    use(message->body);
    release(message); // message->subject
}

NOINLINE void spool_drop(void *item)
{
    use(item);
    message_free(item);
}

int main(void)
{
    start();
    spool_drop(calloc(1, sizeof(struct message)));
    return 0;
}
