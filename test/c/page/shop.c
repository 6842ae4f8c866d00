/* A heap whose figures are known to the byte. With an argument it is a later version: the index has gone, the cache has
 * doubled, and a journal is new. */
#include <stdlib.h>

#define KEEP __attribute__((noinline))

void *volatile held[4];

KEEP static void load_catalogue(void) { held[0] = malloc(6000); }
KEEP static void build_index(void) { held[1] = malloc(1000); }
KEEP static void open_journal(void) { held[1] = malloc(500); }
KEEP static void fill_cache(size_t bytes) { held[2] = malloc(bytes); }

KEEP static void start(int later) {
    load_catalogue();
    if (later)
        open_journal();
    else
        build_index();
    fill_cache(later ? 6000 : 3000);
}

KEEP static void format_price(void) {
    held[3] = malloc(100);
    free(held[3]);
}

KEEP static void print_receipt(void) {
    held[3] = malloc(48); /* lost */
    held[3] = NULL;
}

int main(int argc, char **argv) {
    (void)argv;
    start(argc > 1);
    free(held[0]);
    free(held[1]);
    for (int i = 0; i < 900; i++)
        format_price();
    for (int i = 0; i < 2; i++)
        print_receipt();
    return 0;
}
