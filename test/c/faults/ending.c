// Takes the steps that its arguments name, and leaks nothing. The last two arguments are a way to exit and a status.
// Build it with -rdynamic, so that the collector finds the function that it calls during a scan.
#include "../trees/common.h"

static int waits_in_scan;

int __lsan_is_turned_off(void) {
    if (waits_in_scan)
        await_test("ready");
    return 0;
}

static void run_children(char *self) {
    pid_t child = fork();
    if (child == 0)
        exit(0);
    reap(child, 0);
    child = fork();
    if (child == 0)
        CHECK(execl(self, self, "return", "0", NULL) == 0);
    reap(child, 0);
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc - 2; i++) {
        if (is(argv[i], "wait"))
            await_test("ready");
        else if (is(argv[i], "wait-in-scan"))
            waits_in_scan = 1;
        else if (is(argv[i], "children"))
            run_children(argv[0]);
        else if (is(argv[i], "exec"))
            CHECK(execl(argv[0], argv[0], argv[argc - 2], argv[argc - 1], NULL) == 0);
    }
    const char *way = argv[argc - 2];
    int status = atoi(argv[argc - 1]);
    printf("done\n");
    if (is(way, "exit"))
        exit(status);
    if (is(way, "return"))
        return status;
    fflush(stdout);
    if (is(way, "quick_exit"))
        quick_exit(status);
    _exit(status);
}
