/* Walks a shuffled list that is larger than the caches. The argument says how. */
#include <string.h>

#include "common.h"

enum { NODES = 1 << 19 };

struct node {
    long value;
    char payload[32];
    struct node *next;
};

static APART struct node *last(struct node *head) {
    struct node *seen = NULL;
    for (struct node *p = head; p; p = p->next)
        seen = p;
    return seen;
}

static APART long sum(struct node *head) {
    long total = 0;
    for (struct node *p = head; p; p = p->next)
        total += p->value;
    return total;
}

static APART long counted(struct node *p, long steps) {
    long total = 0;
    for (long i = 0; i < steps; i++) {
        p = p->next;
        total += p->value;
    }
    return total;
}

int main(int argc, char **argv) {
    static struct node *nodes[NODES];
    for (int i = 0; i < NODES; i++) {
        struct node *node = malloc(sizeof *node);
        int other = rand() % (i + 1);
        node->value = 1;
        nodes[i] = nodes[other];
        nodes[other] = node;
    }
    for (int i = 0; i < NODES; i++)
        nodes[i]->next = i + 1 < NODES ? nodes[i + 1] : NULL;
    const char *how = argc > 1 ? argv[1] : "last";
    FOR_MS(400) {
        ESCAPE(nodes);
        if (strcmp(how, "sum") == 0)
            ESCAPE(sum(nodes[0]));
        else if (strcmp(how, "counted") == 0)
            ESCAPE(counted(nodes[0], NODES - 1));
        else
            ESCAPE(last(nodes[0]));
    }
    return 0;
}
