// usage: picks INTERVAL TRIALS ROUNDS SIZE...
// Allocates the sizes in turn, ROUNDS times over, and prints for each seed how often each size was picked.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "../sampler.h"

int main(int argc, char **argv) {
    enum { FIRST_SIZE = 4, MAX_SIZES = 16 };
    uint64_t sizes[MAX_SIZES];
    int count = argc - FIRST_SIZE;
    if (count < 1 || count > MAX_SIZES)
        return 2;
    for (int i = 0; i < count; i++)
        sizes[i] = strtoull(argv[FIRST_SIZE + i], NULL, 10);
    for (long trial = 0, rounds = atol(argv[3]); trial < atol(argv[2]); trial++) {
        struct mt_sampler sampler = {mt_derive_seed(1, (uint64_t)trial), strtoull(argv[1], NULL, 10)};
        uint64_t budget = 0, picks[MAX_SIZES] = {0};
        for (long round = 0; round < rounds; round++)
            for (int i = 0; i < count; i++)
                picks[i] += mt_sampler_picks(&sampler, &budget, sizes[i]);
        for (int i = 0; i < count; i++)
            printf("%" PRIu64 "%c", picks[i], i + 1 < count ? ' ' : '\n');
    }
    return 0;
}
