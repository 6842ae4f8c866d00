// Runs the program argv[1]. Only the call's own arguments point to the blocks, and none of them is lost.
#include "common.h"

int main(int argc, char **argv) {
    CHECK(argc == 3);
    if (is(argv[2], "list"))
        return execl(strdup(argv[1]), strdup("leaf"), strdup("clean"), NULL);
    char **arguments = calloc(3, sizeof *arguments);
    arguments[0] = strdup("leaf");
    arguments[1] = strdup("clean");
    return execv(strdup(argv[1]), arguments);
}
