// Waits for the test at the start of its scan. With "catch" it handles SIGINT, and with "child" it runs in a child.
// Build it with -rdynamic, so that the collector finds the function that it calls before a scan.
#include "common.h"

static int waits_in_scan;

int __lsan_is_turned_off(void) {
    if (waits_in_scan)
        await_test("ready");
    return 0;
}

static void on_interrupt(int number) {
    (void)number;
}

int main(int argc, char **argv) {
    const char *scene = argc > 1 ? argv[1] : "";
    signal(SIGINT, is(scene, "catch") ? on_interrupt : SIG_DFL);
    // The test looks for just one program in its directory.
    int directory = open(".", O_RDONLY);
    CHECK(chdir("/") == 0);
    pid_t child = is(scene, "child") ? fork() : 0;
    if (child) {
        reap(child, 0);
        return 0;
    }
    CHECK(fchdir(directory) == 0);
    waits_in_scan = 1;
    lose();
    return 0;
}
