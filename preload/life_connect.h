/* Finds a collector and does the handshake with it. */
#pragma once

#include "base.h"

/* Begins the handshake, and returns the socket, or -1. On success, mt_state has the collector's settings and shared
 * memory, and the caller must call mt_finish_handshake. */
int mt_connect(bool may_become_root);
/* Sends descriptors for this process's /proc files, and closes the socket. */
void mt_finish_handshake(int socket);
/* In a root process, sets MEMTRACK_RUN or MEMTRACK_SOCKET, so that the programs it starts find the same collector. */
void mt_publish_run(void);

enum mt_named_collector { MT_NO_COLLECTOR, MT_THIS_COLLECTOR, MT_ANOTHER_COLLECTOR };
/* Tells which collector a program would report to if it had this environment. */
enum mt_named_collector mt_collector_named_in(char *const variables[]);

enum { MT_COLLECTOR_VARIABLES = 3 };
/* Returns one of the assignments that lead a program to this process's collector. Its value may be empty. */
const char *mt_collector_variable(size_t index);

/* Starts a collector that the program will not see as its child. Returns a socket to it, or logs why not and returns
 * -1. */
int mt_spawn_collector(void);
