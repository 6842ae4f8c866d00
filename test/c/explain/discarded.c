#include "cases.h"

struct node {
    struct node *next;
    int value;
};

struct node *head;

APART struct node *node_new(int value) {
    struct node *node = calloc(1, sizeof *node);
    node->value = value;
    use(node);
    return node;
}

static void result(void) {
    node_new(1); // result: discarded node_new()
    yes = 1;
}

APART char *describe(void) {
    return strdup("description");
}

static void argument(void) {
    puts(describe()); // argument: discarded describe()
    yes = 1;
}

static void tested(void) {
    if (node_new(1) != NULL) // tested: discarded
        use(NULL);
    yes = 1;
}

APART struct node *pop(void) {
    struct node *first = head;
    head = first->next;
    return first;
}

static void popped(void) {
    head = node_new(1);
    use(&head);
    pop(); // popped: discarded pop()
    yes = 1;
}

static inline __attribute__((always_inline)) char *label(void) {
    char *text = malloc(24);
    use(text);
    return text;
}

static void inlined(void) {
    label(); // inlined: discarded label()
    use(NULL);
    yes = 1;
}

MAIN(CASE(result), CASE(argument), CASE(tested), CASE(popped), CASE(inlined))
