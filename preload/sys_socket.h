/* Unix stream sockets, by raw system calls. Every wait has a timeout, and nothing raises SIGPIPE. */
#pragma once

#include "sys.h"

enum { MT_MAX_DESCRIPTORS = 3 };

struct mt_descriptors {
    int list[MT_MAX_DESCRIPTORS];
    size_t count;
};

/* Connects to a path, or to the abstract name with the same text. Returns the socket or -errno. */
int mt_dial(const char *path, bool abstract);
void mt_set_timeouts(int socket);
/* Returns the user at the other end, or UINT32_MAX. */
uint32_t mt_peer_user(int socket);
bool mt_send(int socket, const void *data, size_t bytes, const struct mt_descriptors *descriptors);
/* Returns how many bytes arrived before an error, a timeout or the end of the stream. */
size_t mt_receive(int socket, void *data, size_t bytes, struct mt_descriptors *descriptors);
void mt_close_all(const struct mt_descriptors *descriptors);
