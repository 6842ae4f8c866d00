/* This file and db/util.c have the same name, and so have their static functions. */
#include <stdlib.h>

void *volatile sockets;

static void init(size_t bytes) { sockets = malloc(bytes); }
void (*const start_net)(size_t) = init;
