/* Prints its pid and some addresses for `collect whatis` to name, and waits for a signal. See docs/whatis.md. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct order {
    long id;
    struct order *next;
    int quantities[4];
};

struct order *orders;

struct {
    const char *name;
    long stock;
} shelves[8];

static struct order *order_new(long id) {
    struct order *order = calloc(1, sizeof *order);
    if (!order)
        abort();
    order->id = id;
    return order;
}

int main(void) {
    printf("pid    %d\n", getpid());
    orders = order_new(1);
    orders->next = order_new(2);
    printf("member %p\n", (void *)&orders->quantities[2]);
    printf("global %p\n", (void *)&shelves[3].stock);
    printf("freed  %p\n", (void *)orders->next);
    free(orders->next);
    orders->next = NULL;
    puts("ready");
    fflush(stdout);
    pause();
    return 0;
}
