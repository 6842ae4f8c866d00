// Loses a block unless its first argument is "clean", and exits with its second.
#include "common.h"

LOSER(lose_in_leaf, 70)

int main(int argc, char **argv) {
    if (argc < 2 || !is(argv[1], "clean"))
        lose_in_leaf();
    say("leaf");
    return argc > 2 ? atoi(argv[2]) : 0;
}
