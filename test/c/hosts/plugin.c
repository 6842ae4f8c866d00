// A plugin that loses a block in the function that NAME gives.
#include "../trees/common.h"

#ifndef BYTES
#define BYTES 1
#endif

LOSER(NAME, BYTES)

void run(void) {
    NAME();
}
