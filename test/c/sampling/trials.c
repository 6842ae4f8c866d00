// usage: trials WORKLOAD COUNT
// Forks COUNT children that each run the same workload, and so are independent trials of the sampler.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SLOTS = 4000, THREADS = 4 };

static void *volatile slots[THREADS][SLOTS];

// Keeps every other block.
static void fill(long row, size_t (*size_of)(int)) {
    for (int i = 0; i < SLOTS; i++)
        slots[row][i] = i % 3 ? malloc(size_of(i)) : calloc(1, size_of(i));
    for (int i = 0; i < SLOTS; i += 2)
        free(slots[row][i]);
}

static size_t tiny(int i) {
    return (size_t)(8 + i % 16);
}

static size_t mixed(int i) {
    return i % 100 == 1 ? 9000 : i % 10 == 1 ? 300 : 20;
}

// Each pair adds up to the sampling interval that the test uses.
static size_t periodic(int i) {
    return i % 2 ? 24 : 1000;
}

static size_t huge(int i) {
    return i % 1000 < 2 ? 50000000 : 30;
}

static void resize(void) {
    for (int round = 1; round <= 4; round++)
        for (int i = 0; i < SLOTS / 4; i++)
            slots[0][i] = realloc(slots[0][i], (size_t)(round == 4 ? 50 : round * 60));
}

static void *fill_row(void *row) {
    fill((long)row, tiny);
    return NULL;
}

static void share(void) {
    pthread_t threads[THREADS];
    for (long i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, fill_row, (void *)i);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 1; i < SLOTS; i += 2)
        free(slots[0][i]);
}

static void run(const char *workload) {
    if (strcmp(workload, "realloc") == 0)
        resize();
    else if (strcmp(workload, "threads") == 0)
        share();
    else
        fill(0, workload[0] == 't' ? tiny : workload[0] == 'm' ? mixed : workload[0] == 'p' ? periodic : huge);
}

int main(int argc, char **argv) {
    if (argc != 3)
        return 2;
    void *volatile inherited = malloc(100000);
    for (int trial = 0; trial < atoi(argv[2]); trial++) {
        pid_t child = fork();
        if (child == 0) {
            free(inherited);
            run(argv[1]);
            _exit(0);
        }
        waitpid(child, NULL, 0);
    }
    free(inherited);
    return 0;
}
