/* Looks orders up in a list, and so spends its time waiting for the links. See docs/accesses.md. */
#include <stdio.h>
#include <stdlib.h>

enum { ORDERS = 100000, LOOKUPS = 1000 };

struct order {
    struct order *next;
    char customer[96];
    char address[120];
    long id;
    long cents;
};

struct order *orders;
char *archive;

static void add_order(long id) {
    struct order *order = calloc(1, sizeof *order);
    if (!order)
        abort();
    order->id = id;
    order->cents = id % 100;
    order->next = orders;
    orders = order;
}

static long cents_of(long id) {
    for (const struct order *order = orders; order; order = order->next)
        if (order->id == id)
            return order->cents;
    return 0;
}

int main(void) {
    archive = calloc(300, 1 << 20);
    for (long id = 0; id < ORDERS; id++)
        add_order(id);
    long total = 0;
    for (long lookup = 0; lookup < LOOKUPS; lookup++)
        total += cents_of(lookup * 7919 % ORDERS);
    printf("%ld cents\n", total);
    return 0;
}
