/* list keep|lose|ring|fork COUNT builds one list, whose last node holds a note. */
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

struct node {
    struct node *next;
    void *note;
};

struct node *volatile head;

__attribute__((noinline)) static void *xmalloc(size_t size) {
    void *block = calloc(1, size);
    if (!block)
        abort();
    return block;
}

__attribute__((noinline)) static void push(void) {
    struct node *node = xmalloc(sizeof *node);
    node->next = head;
    head = node;
}

__attribute__((noinline)) static void annotate(int ring) {
    struct node *last = head;
    while (last->next)
        last = last->next;
    last->note = xmalloc(100);
    if (ring)
        last->next = head;
}

int main(int argc, char **argv) {
    for (volatile long left = argc > 2 ? atol(argv[2]) : 1; left > 0; left--)
        push();
    if (!strcmp(argv[1], "fork") && fork())
        return wait(NULL) < 0;
    annotate(!strcmp(argv[1], "ring"));
    if (!strcmp(argv[1], "lose") || !strcmp(argv[1], "ring"))
        head = NULL;
    return 0;
}
