#include <stdlib.h>
#include <string.h>

static void load_config(void) {
    strcpy(malloc(32), getenv("PATH") ? "config" : "");
}

static void open_cache(void) {
    strcpy(malloc(64), getenv("PATH") ? "cache" : "");
}

static void greet(void) {
    strcpy(malloc(16), getenv("PATH") ? "hello" : "");
    /* more */
}

int main(void) {
    load_config();
    open_cache();
    greet();
    return 0;
}
