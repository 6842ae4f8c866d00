/* Each function has one old leak. */
#include "shop.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int load_prices(const char *list) {
    char *copy = strdup(list);
    int count = 0;
    for (char *rest = copy; strsep(&rest, ",");)
        count++;
    return count;
}

int add_to_cart(const char *item) {
    char *label = malloc(64);
    snprintf(label, 64, "1 x %s", item);
    return puts(label) >= 0;
}

int print_receipt(int total) {
    char *line = calloc(1, 80);
    snprintf(line, 80, "total: %d", total);
    return puts(line) >= 0;
}
