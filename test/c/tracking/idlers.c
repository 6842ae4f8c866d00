/* Forks some children that allocate once and then wait. It prints how often the threads of its parent, the collector,
 * go to sleep in the next seconds. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static long count_sleeps(void) {
    char line[256];
    long total = 0, count;
    glob_t files;
    snprintf(line, sizeof line, "/proc/%d/task/*/status", getppid());
    if (glob(line, 0, NULL, &files) != 0)
        exit(2);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        FILE *file = fopen(files.gl_pathv[i], "r");
        while (file && fgets(line, sizeof line, file))
            total += sscanf(line, "voluntary_ctxt_switches: %ld", &count) == 1 ? count : 0;
        if (file)
            fclose(file);
    }
    globfree(&files);
    return total;
}

int main(int argc, char **argv) {
    int ready[2], end[2], children = atoi(argv[argc - 1]);
    char byte = 0;
    if (pipe(ready) || pipe(end))
        return 2;
    for (int i = 0; i < children; i++) {
        if (fork() == 0) {
            void *volatile block = malloc(100);
            close(end[1]);
            int failed = write(ready[1], &byte, 1) != 1 || read(end[0], &byte, 1) != 0;
            free(block);
            return failed;
        }
        if (read(ready[0], &byte, 1) != 1)
            return 2;
    }
    sleep(1);
    long before = count_sleeps();
    sleep(3);
    printf("%ld\n", count_sleeps() - before);
    close(end[1]);
    while (wait(NULL) > 0)
        continue;
    return 0;
}
