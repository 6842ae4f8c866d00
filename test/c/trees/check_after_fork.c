// The parent makes its final check right after a fork. The child was forked before that, so its own exit is checked.
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

void __lsan_do_leak_check(void) __attribute__((weak));

static void *volatile sink;

int main(void) {
    if (fork() == 0) {
        sink = malloc(44);
        sink = NULL;
        return 0;
    }
    __lsan_do_leak_check();
    return wait(NULL) < 0;
}
