/* The parts of a wrapper that Go cannot do: pass on exactly the state that it inherited, and see who sent a signal. */
#ifndef MEMTRACK_SPAWN_H
#define MEMTRACK_SPAWN_H

#include <stddef.h>
#include <sys/resource.h>

/* `to` becomes a copy of `from`, or is closed if that is -1. */
struct redirection {
    int from, to;
};

/* How a rerun is kept out of the way. It gets a session and descriptors of its own. */
struct apart {
    /* No `from` is the `to` of another. */
    const struct redirection *redirections;
    size_t redirection_count;
    int dumps_no_core;
    /* If this is NULL, the rest is not used either. */
    const char *directory;
    unsigned umask;
    struct rlimit limits[RLIMIT_RTTIME + 1];
};

/* Starts a program with the signal state, limits and descriptors that this process began with. `apart` is NULL except
 * for a rerun. Returns its pid or -errno. */
int spawn_program(const char *path, char **argv, char **envp, const struct apart *apart);

/* Installs a handler that writes the signal's number to a pipe, plus FROM_KERNEL if the kernel sent it. */
void relay_signal(int number, int pipe);
enum { FROM_KERNEL = 128 };

/* Has the word be 1 whenever job control has stopped this process. There may be two such words. */
void announce_stops_in(unsigned *word);
/* Tells whether this process began with the signal ignored. */
int was_ignored(int number);

/* Ends this process by a signal, without a core dump. */
void die_of(int number);

#endif
