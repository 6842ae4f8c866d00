// Runs its arguments in a process group of their own, as a shell with job control does, and waits in another directory.
#include <fcntl.h>

#include "../trees/common.h"

int main(int argc, char **argv) {
    int status, directory = open(".", O_RDONLY | O_CLOEXEC);
    CHECK(argc > 1 && chdir("/") == 0);
    pid_t child = fork();
    if (child == 0) {
        signal(SIGTSTP, SIG_DFL);
        CHECK(setpgid(0, 0) == 0 && fchdir(directory) == 0 && execvp(argv[1], argv + 1) == 0);
    }
    CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status));
    return WEXITSTATUS(status);
}
