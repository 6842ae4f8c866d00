// Threads that never allocate. The argument of a joined one and of a detached one are lost, though libc's cached
// records still hold them. The result of one that nobody has joined can still be had.
// cflags: -O1 -g -pthread
// expect: definite 301 1 in start_joined
// expect: definite 302 1 in start_detached
#include <dirent.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_t joined, detached, unjoined;
static pthread_barrier_t all_started;

static void *echo(void *argument)
{
    pthread_barrier_wait(&all_started);
    return argument;
}

__attribute__((noinline)) static void start_joined(void) { pthread_create(&joined, NULL, echo, malloc(301)); }
__attribute__((noinline)) static void start_detached(void) { pthread_create(&detached, NULL, echo, malloc(302)); }
__attribute__((noinline)) static void start_unjoined(void) { pthread_create(&unjoined, NULL, echo, malloc(303)); }

static int count_threads(void)
{
    int entries = -2;
    DIR *listing = opendir("/proc/self/task");
    while (readdir(listing))
        entries++;
    closedir(listing);
    return entries;
}

int main(void)
{
    pthread_barrier_init(&all_started, NULL, 4);
    start_joined();
    start_detached();
    start_unjoined();
    pthread_detach(detached);
    pthread_barrier_wait(&all_started);
    pthread_join(joined, NULL);
    while (count_threads() > 1)
        usleep(1000);
    return 0;
}
