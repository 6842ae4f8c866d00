// Loses one block, unless it is given an argument. Then that is its exit status.
#include "common.h"

int main(int count, char **words) {
    if (count > 1)
        return atoi(words[1]);
    sink = malloc(123);
    sink = NULL;
}
