/* Finds a collector and shakes hands with it. */
#pragma once

#include "sys.h"

#pragma GCC visibility push(hidden)

struct mt_connection {
    int socket;
};

/* On success mt_state has the collector's settings and its shared memory, and the handshake is still to finish. */
bool mt_connect(struct mt_connection *connection, bool may_become_root);
/* Hands over this process's /proc files, and closes the socket. */
void mt_finish_handshake(const struct mt_connection *connection);
/* In a root, sets MEMTRACK_RUN or MEMTRACK_SOCKET so that the programs that it starts find the same collector. */
void mt_publish_run(void);

/* Starts a collector that is no child of this process. Returns a socket to it, or -1 after a message. */
int mt_spawn_collector(void);

#pragma GCC visibility pop
