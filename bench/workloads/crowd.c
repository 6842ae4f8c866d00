// Starts COUNT copies of itself. Each allocates a block, and waits until all of them are alive.
// usage: crowd COUNT
#define _GNU_SOURCE
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

void *volatile kept;

int main(int argc, char **argv) {
    char byte = 0;
    if (argc < 2) {
        kept = malloc(100);
        return write(STDOUT_FILENO, &byte, 1) != 1 || read(STDIN_FILENO, &byte, 1) != 0;
    }
    int count = atoi(argv[1]), alive[2], release[2], failed = 0;
    if (pipe2(alive, O_CLOEXEC) || pipe2(release, O_CLOEXEC)) return 1;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, release[0], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, alive[1], STDOUT_FILENO);
    for (int i = 0; i < count; i++)
        if (posix_spawn(NULL, argv[0], &actions, NULL, (char *[]){argv[0], NULL}, environ) ||
            read(alive[0], &byte, 1) != 1)
            return 1;
    posix_spawn_file_actions_destroy(&actions);
    close(release[1]);
    for (int status; wait(&status) > 0;) failed |= status;
    return failed != 0;
}
