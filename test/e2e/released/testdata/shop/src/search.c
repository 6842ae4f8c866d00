/* Spends its argument's milliseconds of processor time on a list and a table, and never uses its archive. */
#include <stdlib.h>
#include <time.h>

struct item {
    struct item *next;
    char name[96];
    long price;
};

struct item *items;
void *archive;
volatile long sales[4096];

__attribute__((noinline)) static void add_item(long price) {
    struct item *item = malloc(sizeof *item);
    item->next = items;
    item->price = price;
    items = item;
}

__attribute__((noinline)) static void count_sales(void) {
    for (struct item *item = items; item; item = item->next)
        sales[item->price]++;
    for (int i = 0; i < 4096; i++)
        sales[i] += sales[i / 2];
}

int main(int argc, char **argv) {
    archive = malloc(4 << 20);
    for (long price = 0; price < 4096; price++)
        add_item(price);
    for (clock_t end = clock() + atol(argv[argc - 1]) * (CLOCKS_PER_SEC / 1000); clock() < end;)
        for (int i = 0; i < 20; i++)
            count_sales();
    return 0;
}
