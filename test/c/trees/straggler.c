// Loses a block and says so on the FIFO argv[1]. With a second argument it ends once that FIFO has no reader, and
// otherwise it waits for the test.
#include <fcntl.h>
#include <poll.h>

#include "common.h"

LOSER(lose_in_background, 80)

int main(int argc, char **argv) {
    struct pollfd fifo = {.fd = open(argv[1], O_WRONLY)};
    lose_in_background();
    CHECK(write(fifo.fd, "\n", 1) == 1);
    if (argc > 2) {
        CHECK(poll(&fifo, 1, -1) == 1);
    } else {
        await_test("ready");
        churn();
    }
    say("done");
    return 0;
}
