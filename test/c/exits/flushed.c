// Leaves all the work on its streams to exit: it reads one line of stdin, and copies that to stdout through a cookie
// stream, and to stderr in wide characters.
#include "common.h"

#include <wchar.h>

static FILE *target;

static ssize_t forward(void *unused, const char *bytes, size_t count) {
    (void)unused;
    return (ssize_t)fwrite(bytes, 1, count, target);
}

int main(void) {
    char line[64];
    FILE *outer = fopencookie(NULL, "w", (cookie_io_functions_t){.write = forward});
    CHECK(fgets(line, sizeof line, stdin));
    // The newer stream is flushed first, so the cookie stream writes to one that has had its turn.
    target = fdopen(1, "w");
    fputs(line, outer);
    fwprintf(fdopen(2, "w"), L"%s", line);
    lose();
    return 0;
}
