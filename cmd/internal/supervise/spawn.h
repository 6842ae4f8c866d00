/* The parts of a wrapper that Go cannot do: pass on exactly the state that it inherited, and see who sent a signal. */
#ifndef MEMTRACK_SPAWN_H
#define MEMTRACK_SPAWN_H

/* Starts a program with the signal state, limits and descriptors that this process began with. Returns its pid or
 * -errno. */
int spawn_program(const char *path, char **argv, char **envp);

/* Installs a handler that writes the signal's number to a pipe, plus FROM_KERNEL if the kernel sent it. */
void relay_signal(int number, int pipe);
enum { FROM_KERNEL = 128 };

/* Ends this process by a signal, without a core dump. */
void die_of(int number);

#endif
