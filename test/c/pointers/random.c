// Makes thousands of blocks that are full of random bytes, text and small numbers. Each is held by a plain, tagged or
// unaligned pointer in an earlier block, or is lost. It prints what a scan must find, for the seed in argv[1].
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCKS = 20000, LINK_BYTES = 24 };
enum kind { REACHABLE, POSSIBLE, DEFINITE, INDIRECT, KINDS };

static char *volatile root;

static void fill(char *block, size_t size) {
    int style = random() % 3;
    for (size_t i = 0; i < size; i++)
        block[i] = style == 0 ? random() : style == 1 ? 'a' + random() % 26 : i % 4 ? 0 : random() % 200;
}

// Stores a pointer in the last bytes of a block, and returns whether it is disguised.
static int link_to(char *place, char *block) {
    uint64_t value = (uint64_t)block;
    int way = random() % 8, offset = way == 0 || way == 1 ? 1 + random() % 15 : 8;
    if (way == 1 || way == 2)
        value |= (uint64_t)(1 + random() % 0xffff) << 48;
    memcpy(place + offset, &value, sizeof value);
    return value != (uint64_t)block || offset != 8;
}

__attribute__((noinline)) static void build(void) {
    struct {
        char *place;
        enum kind kind;
    } *open = calloc(2 * BLOCKS, sizeof *open);
    size_t places = 0, bytes[KINDS] = {0}, blocks[KINDS] = {0};
    for (int i = 0; i < BLOCKS; i++) {
        size_t size = 2 * LINK_BYTES + 8 * (random() % (i % 1000 == 999 ? 30000 : 40));
        char *block = malloc(size);
        enum kind kind = i == 0 ? REACHABLE : DEFINITE;
        fill(block, size);
        if (i == 0) {
            root = block;
        } else if (i < 100 || random() % 16) {
            size_t at = random() % places;
            int disguised = link_to(open[at].place, block);
            kind = open[at].kind >= DEFINITE ? INDIRECT : disguised ? POSSIBLE : open[at].kind;
            open[at] = open[--places];
        }
        for (int link = 1; link <= 2; link++) {
            open[places].place = block + size - link * LINK_BYTES;
            open[places++].kind = kind;
        }
        bytes[kind] += size;
        blocks[kind]++;
    }
    explicit_bzero(open, 2 * BLOCKS * sizeof *open);
    free(open);
    for (enum kind kind = POSSIBLE; kind < KINDS; kind++)
        printf("%s %zu %zu in build\n", (char *[]){"", "possible", "definite", "indirect"}[kind], bytes[kind], blocks[kind]);
}

int main(int count, char **arguments) {
    srandom(atoi(arguments[count - 1]));
    build();
    return 0;
}
