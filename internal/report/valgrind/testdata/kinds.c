/* One leak of each kind, for comparing with Valgrind. With an argument it allocates nothing. */
#include <stdlib.h>

struct node {
    struct node *next;
    char padding[1992];
};

void *volatile kept;
char *volatile middle;

static void chain(void) {
    struct node *head = malloc(sizeof *head);
    head->next = malloc(24);
}

static void lose(size_t size) {
    kept = malloc(size);
    kept = NULL;
}

static void hushed(void) {
    kept = malloc(7);
    kept = NULL;
}

int main(int argc, char **argv) {
    (void)argv;
    if (argc > 1) {
        return 0;
    }
    chain();
    lose(11);
    lose(13);
    hushed();
    kept = malloc(100);
    middle = (char *)malloc(40) + 3;
    return 0;
}
