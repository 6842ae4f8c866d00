// Runs the scenes that its arguments name. Each has error paths, which only a failed allocation reaches. Every run adds
// a line to the file $RUNS, and nothing but the scenes allocates.
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void *volatile sink;

// Reports whether a block could be had.
static int take(void *block) {
    int is_block = block != NULL;
    free(block);
    return is_block;
}

static int overwrite(void) {
    char *text = malloc(24);
    text = realloc(text, 48);
    free(text);
    return 0;
}

static int careful(void) {
    char *first = malloc(10), *second = malloc(20);
    int status = !first || !second;
    free(first);
    free(second);
    return status;
}

// Three failures end in the same mistake.
static int forget(void) {
    char *name = malloc(40);
    if (!name)
        return 1;
    char *a = malloc(1);
    char *b = malloc(2);
    char *c = malloc(3);
    int status = !a || !b || !c;
    free(a), free(b), free(c);
    if (status)
        return status; // loses name
    free(name);
    return 0;
}

static int give_up(void) {
    char *held = malloc(10);
    if (!held || !take(malloc(20)))
        abort();
    free(held);
    return 0;
}

static int forget_and_abort(void) {
    if (forget())
        abort();
    return 0;
}

static int free_twice(void) {
    char *first = malloc(10), *second = malloc(20);
    if (!second)
        free(first);
    free(second);
    free(first);
    return 0;
}

static int crash(void) {
    char *text = malloc(10);
    text[0] = 0;
    free(text);
    return 0;
}

static int hang(void) {
    if (!take(malloc(10)))
        pause();
    return 0;
}

static int leave_open(void) {
    int file = open("/dev/null", O_RDONLY);
    if (!take(malloc(10)))
        return 1;
    return close(file);
}

static int loop(void) {
    for (int i = 0; i < 20000; i++)
        take(malloc(16));
    return 0;
}

// Only a failure below the first level loses anything.
static int descend(int depth) {
    char *level = malloc(32);
    if (!level)
        return 1;
    if (depth > 0 && descend(depth - 1))
        return 1;
    free(level);
    return 0;
}

static int recurse(void) {
    return descend(50);
}

static int always(void) {
    sink = malloc(7);
    sink = NULL;
    return 0;
}

static int runs_so_far(void) {
    char line[4096];
    int file = open(getenv("RUNS"), O_RDONLY), runs = 0;
    for (ssize_t i = read(file, line, sizeof line); i-- > 0;)
        runs += line[i] == '\n';
    close(file);
    return runs;
}

static int first_time(void) {
    return runs_so_far() == 1 ? careful() : 0;
}

// Moves the numbers of the later allocations from run to run.
static int shift(void) {
    for (int i = runs_so_far(); i > 0; i--)
        take(malloc(1));
    return 0;
}

static int input(void) {
    char text[8] = "";
    return read(0, text, sizeof text) == 3 && strcmp(text, "go\n") == 0 ? overwrite() : 0;
}

static int in_fork(void) {
    int status;
    if (fork() == 0)
        _exit(overwrite());
    wait(&status);
    return status != 0;
}

// The parent's error path is reached only by its child's failure.
static int for_child(void) {
    int status;
    char *request = malloc(56);
    if (!request)
        return 1;
    if (fork() == 0)
        _exit(careful());
    wait(&status);
    if (status == 0)
        free(request);
    return 0;
}

static void *work(void *unused) {
    overwrite();
    return unused;
}

static int in_thread(void) {
    pthread_t thread;
    return pthread_create(&thread, NULL, work, NULL) || pthread_join(thread, NULL);
}

// Says that it waits, and waits, if its allocation fails.
static int wait_for_signal(void) {
    if (!take(malloc(10))) {
        close(creat("waiting", 0600));
        pause();
    }
    return 0;
}

static int needs_file(void) {
    if (access("fixture", F_OK) == 0)
        return 0;
    always();
    return 1;
}

// getline leaves its buffer to the caller even when it fails.
static int from_library(void) {
    char *line = NULL;
    size_t room = 0;
    char text[400];
    FILE *stream = fmemopen(memset(text, 'x', sizeof text), sizeof text, "r");
    if (stream && getline(&line, &room, stream) > 0)
        free(line);
    if (stream)
        fclose(stream);
    return 0;
}

// A failure leaves the lock, and every later run then crashes.
static int lock(void) {
    int file = open("lock", O_CREAT | O_EXCL | O_WRONLY, 0600);
    if (!take(malloc(10)))
        return 1;
    take(malloc(20));
    if (file < 0)
        *(char *)sink = 0;
    return close(file) || unlink("lock");
}

static int hang_as_daemon(void) {
    if (fork() == 0) {
        setsid();
        dup2(open("daemon", O_CREAT | O_WRONLY, 0600), 3);
        lockf(3, F_LOCK, 0);
        _exit(hang());
    }
    return wait(NULL) < 0;
}

static int vanish_in_child(void) {
    int has_failed = !take(malloc(10));
    if (fork() == 0) {
        if (has_failed)
            raise(SIGKILL);
        _exit(0);
    }
    return wait(NULL) < 0;
}

static void copy_sink(int number) {
    void *volatile copies[8];
    for (int i = 0; i < 8; i++)
        copies[i] = sink;
    (void)number, (void)copies;
}

// The handler asks for a signal stack, which the program does not have.
static int after_signal(void) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = copy_sink, .sa_flags = SA_ONSTACK}, NULL);
    sink = malloc(24);
    raise(SIGUSR1);
    if (take(malloc(10)))
        free(sink);
    sink = NULL;
    return 0;
}

// Its buffer covers the frames of the call that failed.
static void die(void) {
    char message[512];
    // This gives each stale pointer in it a tag.
    for (size_t i = 7; i < sizeof message; i += 8)
        message[i] = '\n';
    _exit(1 + (write(2, message + 7, 1) < 0));
}

static int forget_and_die(void) {
    if (forget())
        die();
    return 0;
}

static void die_holding(void) {
    char *message = strdup("came after the failure");
    exit(1 + !message);
}

static int give_up_deeper(void) {
    char *held = malloc(10);
    if (!held || !take(malloc(20)))
        die_holding();
    free(held);
    return 0;
}

static int forget_and_exec(void) {
    overwrite();
    return execl("/bin/true", "true", NULL);
}

// The root always leaks, and its child only after a failure.
static void *copy_tree(int depth) {
    void *node = malloc(16);
    if (!node || depth == 0)
        return node;
    void *child = copy_tree(depth - 1);
    if (take(malloc(4)))
        free(child);
    return node;
}

static int lose_tree(void) {
    copy_tree(1);
    return 0;
}

// Only the first run that fails is held up.
static int stall(void) {
    if (!take(malloc(10)) && runs_so_far() == 2)
        pause();
    return 0;
}

// Holds a block only by its end, as a stack that grows down may.
static int hold_by_end(void) {
    if (!(sink = malloc(608)))
        abort();
    sink = (char *)sink + 608;
    if (!take(malloc(8)))
        abort();
    free((char *)sink - 608);
    return 0;
}

static int overwrite_twice(void) {
    overwrite();
    return overwrite();
}

static int vanish(void) {
    if (!take(malloc(10)))
        raise(SIGKILL);
    return 0;
}

#define FOUR_TIMES(code) code code code code

static int many(void) {
    FOUR_TIMES(FOUR_TIMES(FOUR_TIMES(FOUR_TIMES(take(malloc(1));))))
    return 0;
}

static int fail(void) {
    return 3;
}

int main(int count, char **words) {
#define SCENE(name)                                                                                                    \
    { #name, name }
    static const struct {
        const char *name;
        int (*run)(void);
    } scenes[] = {SCENE(overwrite),
                  SCENE(careful),
                  SCENE(forget),
                  SCENE(give_up),
                  SCENE(forget_and_abort),
                  SCENE(free_twice),
                  SCENE(crash),
                  SCENE(hang),
                  SCENE(leave_open),
                  SCENE(loop),
                  SCENE(recurse),
                  SCENE(always),
                  SCENE(first_time),
                  SCENE(shift),
                  SCENE(input),
                  SCENE(in_fork),
                  SCENE(for_child),
                  SCENE(in_thread),
                  SCENE(wait_for_signal),
                  SCENE(needs_file),
                  SCENE(from_library),
                  SCENE(lock),
                  SCENE(hang_as_daemon),
                  SCENE(vanish_in_child),
                  SCENE(after_signal),
                  SCENE(forget_and_die),
                  SCENE(give_up_deeper),
                  SCENE(forget_and_exec),
                  SCENE(lose_tree),
                  SCENE(stall),
                  SCENE(hold_by_end),
                  SCENE(overwrite_twice),
                  SCENE(vanish),
                  SCENE(many),
                  SCENE(fail)};
    int log = open(getenv("RUNS"), O_WRONLY | O_APPEND | O_CREAT, 0600), status = 0;
    if (write(log, "run\n", 4) != 4 || close(log) != 0)
        return 2;
    for (int i = 1; i < count; i++)
        for (size_t j = 0; j < sizeof scenes / sizeof *scenes; j++)
            if (strcmp(words[i], scenes[j].name) == 0)
                status |= scenes[j].run();
    return status;
}
