/* Carries out its arguments in order, so that one program serves every ending that the command line cares about. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static void *volatile held;

__attribute__((noinline)) static void lose(void) {
    held = malloc(24);
    held = NULL;
}

__attribute__((noinline)) static void hold(size_t offset) {
    held = (char *)malloc(40) + offset;
}

static void kill_a_child(void) {
    int ready[2];
    char byte = 0;
    pid_t child = pipe(ready) == 0 ? fork() : -1;
    if (child == 0) {
        hold(0);
        if (write(ready[1], &byte, 1) == 1)
            pause();
    }
    if (child <= 0 || read(ready[0], &byte, 1) != 1)
        abort();
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
}

/* The child takes the steps that are left, and the parent only waits for it. */
static void continue_in_child(void) {
    int status;
    pid_t child = fork();
    if (child == 0)
        return;
    if (child < 0 || waitpid(child, &status, 0) != child)
        abort();
    printf("child exited with %d\n", WEXITSTATUS(status));
    exit(0);
}

int main(int argc, char **argv) {
    setvbuf(stdout, NULL, _IONBF, 0);
    for (int i = 1; i < argc; i++) {
        const char *step = argv[i];
        if (!strcmp(step, "leak")) {
            lose();
        } else if (!strcmp(step, "hold")) {
            hold(0);
        } else if (!strcmp(step, "hold-middle")) {
            hold(13);
        } else if (!strcmp(step, "say")) {
            puts(argv[++i]);
        } else if (!strcmp(step, "getenv")) {
            const char *value = getenv(argv[++i]);
            puts(value ? value : "unset");
        } else if (!strcmp(step, "cat")) {
            for (int c; (c = getchar()) != EOF;)
                putchar(c);
        } else if (!strcmp(step, "ids")) {
            printf("uid %d euid %d\n", getuid(), geteuid());
        } else if (!strcmp(step, "setuid")) {
            if (setuid((uid_t)atoi(argv[++i])) != 0)
                abort();
        } else if (!strcmp(step, "chdir")) {
            if (chdir(argv[++i]) != 0)
                abort();
        } else if (!strcmp(step, "fork")) {
            continue_in_child();
        } else if (!strcmp(step, "kill-child")) {
            kill_a_child();
        } else if (!strcmp(step, "exec")) {
            execv(argv[i + 1], argv + i + 1);
            abort();
        } else if (!strcmp(step, "pause")) {
            pause();
        } else if (!strcmp(step, "raise")) {
            prctl(PR_SET_DUMPABLE, 0);
            raise(atoi(argv[++i]));
        } else if (!strcmp(step, "exit")) {
            return atoi(argv[++i]);
        } else {
            abort();
        }
    }
    return 0;
}
