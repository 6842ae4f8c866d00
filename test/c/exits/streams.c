// main returns with "main\n" still in stdout's buffer, while a thread does with a stream what the argument names.
#include "common.h"

enum { MORE_THAN_A_PIPE = 1 << 20 };

static volatile int ready;
static int pipe_ends[2];

static void *reopen(void *unused) {
    for (;; ready = 1) {
        char line[256];
        FILE *file = fopen("/proc/self/status", "r");
        while (fgets(line, sizeof line, file))
            continue;
        fclose(file);
    }
    return unused;
}

static void *read_for_ever(void *unused) {
    FILE *silent = fdopen(pipe_ends[0], "r");
    ready = own_tid();
    fgetc(silent);
    return unused;
}

static void *hold_lock(void *unused) {
    flockfile(stdout);
    for (ready = 1;;)
        pause();
    return unused;
}

static void *count(void *unused) {
    for (int i = 0;; ready = ++i > 5000)
        printf("%d\n", i);
    return unused;
}

static void *drain(void *unused) {
    char bytes[4096];
    for (ready = 1; read(pipe_ends[0], bytes, sizeof bytes) > 0;)
        continue;
    return unused;
}

// The flush at the exit can end only while the draining thread runs.
static void fill_buffer_for_pipe(void) {
    static char buffer[2 * MORE_THAN_A_PIPE];
    FILE *stream = fdopen(pipe_ends[1], "w");
    setvbuf(stream, buffer, _IOFBF, sizeof buffer);
    for (int i = 0; i < MORE_THAN_A_PIPE; i++)
        fputc('x', stream);
}

int main(int argc, char **argv) {
    CHECK(argc == 2 && pipe(pipe_ends) == 0);
    const char *scene = argv[1];
    printf("main\n");
    if (is(scene, "drain"))
        fill_buffer_for_pipe();
    start(is(scene, "reopen")  ? reopen
          : is(scene, "read")  ? read_for_ever
          : is(scene, "hold")  ? hold_lock
          : is(scene, "count") ? count
                               : drain,
          NULL);
    while (!ready)
        usleep(1000);
    if (is(scene, "read"))
        await_sleep(&ready);
    lose();
    return 0;
}
