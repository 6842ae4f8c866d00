// Loses 20,000 blocks of 1,000 bytes, and keeps as many in a list whose small links are rarely sampled themselves.
#include <stdlib.h>

struct link {
    struct link *next;
    char *middle;
};

static struct link *volatile list;
static void *volatile sink;

__attribute__((noinline)) static void keep(void) {
    struct link *link = malloc(sizeof *link);
    *link = (struct link){list, (char *)malloc(1000) + 500};
    list = link;
}

__attribute__((noinline)) static void lose(void) {
    sink = malloc(1000);
    sink = NULL;
}

int main(void) {
    for (int i = 0; i < 20000; i++) {
        keep();
        lose();
    }
    return 0;
}
