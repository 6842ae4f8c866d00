// A plugin that loses a block in the function that NAME gives.
#include "../trees/common.h"

LOSER(NAME, BYTES)

void run(void) {
    NAME();
}
