/* See net/util.c. */
#include <stdlib.h>

void *volatile tables;

static void init(size_t bytes) { tables = malloc(bytes); }
void (*const start_db)(size_t) = init;
