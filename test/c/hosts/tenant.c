// Takes the steps that its arguments name. Then it and a child each lose a block and keep others, one of them on the
// stack of a second thread unless a step is "single". It ends by waiting for every child that it has.
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "../trees/common.h"

LOSER(lose_in_parent, 100)
LOSER(lose_in_child, 200)

static void *volatile *volatile kept;
static pthread_barrier_t started;
static int single;

static void *hold(void *unused) {
    void *volatile held = malloc(12);
    pthread_barrier_wait(&started);
    while (held)
        pause();
    return unused;
}

static void start_holder(void) {
    pthread_t thread;
    pthread_attr_t small;
    if (single)
        return;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 18);
    pthread_barrier_init(&started, NULL, 2);
    CHECK(pthread_create(&thread, &small, hold, NULL) == 0);
    pthread_barrier_wait(&started);
}

static void limit(int resource, rlim_t value) {
    CHECK(setrlimit(resource, &(struct rlimit){value, value}) == 0);
}

// A process whose children go to another PID namespace can start no thread, so a child does the work.
static void enter_pid_namespace(void) {
    CHECK(unshare(CLONE_NEWPID) == 0);
    pid_t child = fork();
    if (child != 0) {
        reap(child, 0);
        exit(0);
    }
}

static void take(const char *step) {
    single |= is(step, "single");
    if (is(step, "setuid"))
        CHECK(setgid(65534) == 0 && setuid(65534) == 0);
    if (is(step, "undumpable"))
        CHECK(prctl(PR_SET_DUMPABLE, 0) == 0);
    if (is(step, "chroot"))
        CHECK(chroot(".") == 0 && chdir("/") == 0);
    if (is(step, "user"))
        CHECK(unshare(CLONE_NEWUSER) == 0);
    if (is(step, "pid"))
        enter_pid_namespace();
    if (is(step, "mount"))
        CHECK(unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
              mount("none", "/tmp", "tmpfs", 0, NULL) == 0 && mount("none", "/proc", "tmpfs", 0, NULL) == 0);
    if (is(step, "net"))
        CHECK(unshare(CLONE_NEWNET) == 0);
    if (is(step, "no files"))
        limit(RLIMIT_NOFILE, 0);
    if (is(step, "no writes"))
        limit(RLIMIT_FSIZE, 0);
    if (is(step, "little memory"))
        limit(RLIMIT_AS, 64 << 20);
}

int main(int argc, char **argv) {
    kept = calloc(1, sizeof *kept);
    for (int i = 1; i < argc; i++)
        take(argv[i]);
    pid_t child = fork();
    start_holder();
    *kept = malloc(13);
    churn();
    if (child == 0) {
        lose_in_child();
        return 0;
    }
    reap(child, 0);
    CHECK(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
    lose_in_parent();
    say("ok");
    return 0;
}
