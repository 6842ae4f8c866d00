// Loses blocks in the ways that its arguments name, and appends a line to the file $RUNS each time that it is run. Some
// ways depend on how often that has been. A comment names each line that loses a block.
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "../../../include/memtrack.h"
#include "../trees/common.h"

static void *volatile held[8];
// How often this program has been run with the same arguments before.
static int earlier_runs;

static void note_run(char **words) {
    char line[1024] = "", before[1 << 16] = "\n";
    for (char **word = words; *word; word++)
        strcat(strcat(line, *word), word[1] ? " " : "\n");
    int file = open(getenv("RUNS"), O_RDWR | O_CREAT | O_APPEND, 0666);
    CHECK(file >= 0 && read(file, before + 1, sizeof before - 2) >= 0);
    for (const char *at = before; (at = strstr(at + 1, line));)
        earlier_runs += at[-1] == '\n';
    CHECK(write(file, line, strlen(line)) > 0 && close(file) == 0);
}

static void lose_one(void) {
    held[0] = malloc(11);
    held[0] = NULL; // one
}

static void lose_six(void) {
    held[1] = malloc(1);
    held[2] = malloc(2);
    held[3] = malloc(3);
    held[4] = malloc(4);
    held[5] = malloc(5);
    held[6] = malloc(6);
    held[1] = NULL; // six 1
    held[2] = NULL; // six 2
    held[3] = NULL; // six 3
    held[4] = NULL; // six 4
    held[5] = NULL; // six 5
    held[6] = NULL; // six 6
}

// All blocks are live at once, so taking them in turn would not find the lost one.
static void lose_among_live(int lost) {
    enum { COUNT = 5000 };
    static void *volatile blocks[COUNT];
    for (int i = 0; i < COUNT; i++)
        blocks[i] = malloc(24);
    blocks[lost] = NULL; // among live
    for (int i = 0; i < COUNT; i++) {
        free(blocks[i]);
        blocks[i] = NULL;
    }
}

static void lose_among_freed(int lost) {
    for (int i = 0; i < 40; i++) {
        held[0] = malloc(32);
        if (i == lost)
            held[0] = NULL; // among freed
        free(held[0]);
        held[0] = NULL;
    }
}

// Later runs drop the same pointer, but keep a copy that no search for its value would find, and then free the block.
static void lose_only_at_first(void) {
    held[0] = malloc(13);
    volatile uintptr_t hidden = ~(uintptr_t)held[0];
    held[0] = NULL;
    if (earlier_runs)
        free((void *)~hidden);
}

static void lose_by_parity(int number) {
    held[0] = malloc(17);
    if (number % 2)
        held[0] = NULL; // odd
    else
        held[0] = &earlier_runs; // even
}

// Every case has the same stack, as the blocks of a fixture do.
static void lose_in_each_case(void) {
    const char *names[] = {"an even case", "an odd case"};
    for (int i = 0; i < 2; i++) {
        memtrack_set_test(names[i]);
        lose_by_parity(i);
    }
}

static void fork_for_each(void) {
    for (int i = 0; i < 6; i++) {
        pid_t child = fork();
        if (child == 0) {
            if (i == 1 || i == 4)
                lose_by_parity(i);
            exit(0);
        }
        CHECK(waitpid(child, NULL, 0) == child);
    }
}

static void *allocate_for_ever(void *unused) {
    for (;;)
        free(malloc(40));
    return unused;
}

static void lose_among_threads(void) {
    pthread_t thread;
    for (int i = 0; i < 3; i++)
        CHECK(pthread_create(&thread, NULL, allocate_for_ever, NULL) == 0);
    held[0] = malloc(19);
    memtrack_check();
    held[0] = NULL; // among threads
}

static pthread_barrier_t all_started;
static volatile intptr_t next_to_start;

// The threads get their numbers from memtrack in another order in each run.
static void *work_in_pool(void *index) {
    static void *volatile own[4];
    intptr_t self = (intptr_t)index;
    while (next_to_start != (self + earlier_runs) % 4)
        sched_yield();
    free(malloc(1));
    next_to_start++;
    pthread_barrier_wait(&all_started);
    for (int i = 0; i < 10000; i++) {
        own[self] = malloc(48);
        if (self == 2 && i == 7777)
            own[self] = NULL; // in a pool
        free(own[self]);
        own[self] = NULL;
    }
    return NULL;
}

static void lose_in_pool(void) {
    pthread_t threads[4];
    CHECK(pthread_barrier_init(&all_started, NULL, 4) == 0);
    for (intptr_t i = 0; i < 4; i++)
        CHECK(pthread_create(&threads[i], NULL, work_in_pool, (void *)i) == 0);
    for (int i = 0; i < 4; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
}

// The descriptor must give the word "lose", and the stream reads no further than that.
static void lose_if_told(int descriptor) {
    char word[5] = "";
    for (size_t i = 0; i < 4 && read(descriptor, word + i, 1) == 1; i++)
        continue;
    if (strcmp(word, "lose") == 0)
        lose_one();
}

static int has_setting(void) {
    char directory[4096];
    const char *wanted = getenv("WANTED_DIRECTORY");
    return wanted && getcwd(directory, sizeof directory) && strcmp(directory, wanted) == 0;
}

static void hang_in_rerun(void) {
    if (!earlier_runs)
        return;
    signal(SIGTERM, SIG_IGN);
    dprintf(open("hanging", O_WRONLY | O_CREAT, 0666), "%d\n", getpid());
    for (;;)
        pause();
}

// The stream is left for exit to flush.
static void write_result(const char *path) {
    FILE *file = fopen(path, "w");
    CHECK(file && fputs("result\n", file) >= 0);
}

static void lose_by_input(void) {
    char digit;
    CHECK(read(0, &digit, 1) == 1);
    lose_by_parity(digit);
}

static void wait_in_rerun(void) {
    if (!earlier_runs)
        return;
    dprintf(open("hanging", O_WRONLY | O_CREAT, 0666), "%d\n", getpid());
    while (access("go", F_OK) != 0)
        usleep(1000);
}

static void act(const char *word) {
    const char *value = strchr(word, '=') ? strchr(word, '=') + 1 : "";
    char drained[4096];
#define ON(name, action)                                                                                               \
    if (strncmp(word, name, strlen(name)) == 0)                                                                        \
    action
    ON("one", lose_one());
    ON("six", lose_six());
    ON("live", lose_among_live(3333));
    ON("shift", for (int i = 0; i < 100 * earlier_runs; i++) free(malloc(1)));
    ON("busy", for (int i = 0; i < 300000; i++) free(malloc(1)));
    ON("roam", lose_among_freed(30 - 7 * earlier_runs));
    ON("scatter", lose_among_live(100 + 7 * earlier_runs));
    ON("first", lose_only_at_first());
    ON("parity=", lose_by_parity(atoi(value)));
    ON("cases", lose_in_each_case());
    ON("forks", fork_for_each());
    ON("threads", lose_among_threads());
    ON("pool", lose_in_pool());
    ON("drain", while (read(0, drained, sizeof drained) > 0) continue);
    ON("stdin", lose_if_told(0));
    ON("file=", lose_if_told(open(value, O_RDONLY)));
    ON("implied", lose_if_told(open("in", O_RDONLY)));
    ON("setting", if (has_setting()) lose_one());
    ON("hang", hang_in_rerun());
    ON("wait", wait_in_rerun());
    ON("digit", lose_by_input());
    ON("out=", write_result(value));
    ON("fd=", if (write(atoi(value), "written\n", 8) < 0) perror("write"));
    ON("say", CHECK(puts("to stdout") >= 0 && fputs("to stderr\n", stderr) >= 0));
    ON("exit", exit(3 + earlier_runs));
}

int main(int argc, char **argv) {
    CHECK(argc > 1);
    note_run(argv + 1);
    for (char **word = argv + 1; *word; word++)
        act(*word);
    return 0;
}
