/* What Go cannot do for a wrapper: pass on exactly the state that it inherited, and see where a signal came from. */
#ifndef MEMTRACK_SPAWN_H
#define MEMTRACK_SPAWN_H

/* Starts a program with the signal state, limits and descriptors that this one began with. Returns its pid or -errno.
 */
int spawn_program(const char *path, char **argv, char **envp);

/* Has each arrival of a signal write its number to a pipe, with FROM_KERNEL added if the kernel sent it. */
void relay_signal(int number, int pipe);
enum { FROM_KERNEL = 128 };

/* Ends this process by a signal, with no core. */
void die_of(int number);

#endif
