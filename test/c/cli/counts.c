/* Uses no stdio, so every allocation of the process is written here. */
#include <stdlib.h>

struct node {
    struct node *volatile next;
    char filling[24];
};

static void *volatile kept, *volatile slot;

__attribute__((noinline)) static void lose_list(void) {
    struct node *head = calloc(1, sizeof *head); /* 5: 32 bytes, definite */
    head->next = calloc(2, sizeof *head);        /* 6: 64 bytes, indirect */
    slot = head;
    slot = NULL;
}

int main(void) {
    kept = malloc(100);         /* 1: 100 live */
    slot = malloc(1000);        /* 2: 1100 live */
    slot = realloc(slot, 2000); /* 3, and a free: 2100 live, the peak */
    free(slot);
    slot = aligned_alloc(64, 128); /* 4 */
    free(slot);
    slot = NULL;
    free(slot); /* Not a free. */
    lose_list();
    return 0;
}
