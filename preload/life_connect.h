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

/* Starts a collector that the program will not see as its child. Returns a socket to it, or logs why not and returns
 * -1. */
int mt_spawn_collector(void);
