/* A unit test that asserts on its own memory: see docs/header.md. */
#include <memtrack.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int is_greeting(const char *line) {
    char *word = strdup(line);
    word[strcspn(word, " ")] = 0;
    if (strcmp(word, "hello") != 0)
        return 0; /* Loses the copy. */
    free(word);
    return 1;
}

static void test(const char *line, int expected) {
    struct memtrack_stats before, after;
    memtrack_get_stats(&before);
    int got = is_greeting(line);
    memtrack_get_stats(&after);
    size_t lost = memtrack_check();
    printf("%s: \"%s\", allocations: %d, bytes lost: %zu\n", got == expected && !lost ? "ok" : "FAILED", line,
           (int)(after.allocations - before.allocations), lost);
}

int main(void) {
    test("hello world", 1);
    test("goodbye world", 0);
    test("hello again", 1);
    return 0;
}
