// A buffer given to setvbuf belongs to its stream until that is closed, and stdout never is.
// expect: definite 5001 1 in close_buffered_stream
#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline)) static void close_buffered_stream(void)
{
    FILE *stream = fopen("/dev/null", "w");
    if (!stream || setvbuf(stream, malloc(5001), _IOFBF, 5001) != 0 || fclose(stream) != 0)
        abort();
}

int main(void)
{
    if (setvbuf(stdout, malloc(5000), _IOFBF, 5000) != 0)
        abort();
    puts("buffered");
    close_buffered_stream();
    return 0;
}
