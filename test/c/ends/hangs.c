/* Each scenario gets stuck if the allocation in fail does. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *volatile block;
static volatile int counter;

static NOINLINE int fail(void) {
    block = malloc(24);
    int has_failed = !block;
    free(block);
    return has_failed;
}

static NOINLINE void step(void) {
    for (int i = 0; i < 100; i++)
        counter++;
}

static NOINLINE void other_step(void) {
    for (int i = 0; i < 100; i++)
        counter--;
}

static NOINLINE void spin(void) {
    for (;;) {
        step();
        other_step();
    }
}

static NOINLINE void churn(void) {
    for (;;) {
        block = malloc(8);
        free(block);
    }
}

static NOINLINE void *take_lock(void *unused) {
    pthread_mutex_lock(&lock);
    if (!fail())
        pthread_mutex_unlock(&lock);
    return unused;
}

static NOINLINE void idle(void) {
    pause();
    _exit(9);
}

static NOINLINE void read_for_ever(void) {
    int ends[2];
    char byte;
    if (pipe(ends) == 0)
        counter = read(ends[0], &byte, 1);
}

static void run_thread(void *(*start)(void *)) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, start, NULL) == 0)
        pthread_join(thread, NULL);
}

static void *lock_and_unlock(void *unused) {
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
    return unused;
}

int main(int count, char **arguments) {
#define IS(name) (count > 1 && strcmp(arguments[1], name) == 0)
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    if (IS("lock")) {
        run_thread(take_lock);
        run_thread(lock_and_unlock);
        return 0;
    }
    if (IS("child") && fork() != 0)
        return wait(NULL) < 0;
    if (!fail())
        return 0;
    if (IS("spin"))
        spin();
    if (IS("churn"))
        churn();
    if (IS("pause"))
        idle();
    read_for_ever();
}
