/* A parent, two children and a grandchild, of which the parent and the first child leak. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

void *volatile held;

static void parent_loses(void) {
    held = malloc(3000);
    held = NULL;
}

static void child_loses(void) {
    held = malloc(1000);
    held = NULL;
}

static void in_child(void (*work)(void)) {
    if (fork() == 0) {
        work();
        exit(0);
    }
    wait(NULL);
}

static void keep(void) { held = malloc(500); }

static void first_child(void) {
    in_child(keep);
    child_loses();
}

int main(void) {
    in_child(first_child);
    in_child(keep);
    parent_loses();
    return 0;
}
