// A death test without a framework: a fork allocates and aborts, as its parent expects.
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common.h"

int main(void) {
    int status;
    if (fork() == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        sink = malloc(50);
        abort();
    }
    return wait(&status) < 0 || !WIFSIGNALED(status);
}
