// Loses the block right after the buffer of each of three open streams: a standard one, a file and a wide file. That
// takes an allocator with no headers. It prints how many bytes and blocks it has lost.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <wchar.h>

enum { STREAMS = 3, TRIES = 64, WIDE_RECORD = 20, WIDE_BUFFER = 6 };

static size_t lost_bytes, lost_blocks;

// Takes the place of a buffer's start and end. The blocks that lie elsewhere are kept.
__attribute__((noinline)) static void lose_after(char *const volatile *buffer) {
    static void *volatile kept[STREAMS * TRIES];
    static int count;
    size_t bytes = (size_t)(buffer[1] - buffer[0]);
    for (int i = 0; i < TRIES; i++, count++) {
        kept[count] = malloc(bytes);
        if (kept[count] == buffer[1]) {
            kept[count] = NULL;
            lost_bytes += bytes;
            lost_blocks++;
            return;
        }
    }
}

int main(void) {
    fputs("definite", stdout);
    lose_after(&stdout->_IO_buf_base);
    FILE *file = fopen("/dev/null", "w");
    fputc('x', file);
    lose_after(&file->_IO_buf_base);
    FILE *wide = fopen("/dev/null", "w");
    fputwc(L'x', wide);
    lose_after(((char ***)wide)[WIDE_RECORD] + WIDE_BUFFER);
    printf(" %zu %zu in lose_after", lost_bytes, lost_blocks);
    return 0;
}
