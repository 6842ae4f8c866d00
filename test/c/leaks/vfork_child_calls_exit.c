// A vfork child fails to exec and calls exit, which runs the handlers that it shares with its parent.
// expect: definite 410 1 in main
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void *volatile sink;

int main(void)
{
    if (vfork() == 0) {
        execl("/nonexistent", "nothing", (char *)NULL);
        exit(127);
    }
    wait(NULL);
    sink = malloc(410);
    sink = NULL;
    return 0;
}
