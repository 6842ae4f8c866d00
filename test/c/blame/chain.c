/* A block that stays reachable, from a constructor that calls a wrapper whose name does not give it away. */
#include <stdlib.h>

struct node {
    struct node *next;
} *head;

static void *obtain(size_t size)
{
    return calloc(1, size);
}

static struct node *node_new(void)
{
    return obtain(sizeof(struct node));
}

int main(void)
{
    head = node_new();
    return 0;
}
