// Opens descriptors in every way, and closes them too if the scene is "closed".
#include "scenes.h"

#include <arpa/inet.h>
#include <dirent.h>
#include <pty.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <sys/un.h>

static int opened[100], count;
static FILE *streams[3], *command;
static DIR *directory;
// The compiler cannot see these flags, so _FORTIFY_SOURCE calls its own variants.
static volatile int read_only = O_RDONLY;

static int keep(int descriptor) {
    CHECK(descriptor > 2);
    return opened[count++] = descriptor;
}

static void keep_pair(int result, const int pair[2]) {
    CHECK(result == 0);
    keep(pair[0]), keep(pair[1]);
}

APART void files(void) {
    char first[] = "aXXXXXX", second[] = "bXXXXXX.c", shared[32];
    struct stat status;
    umask(0);
    CHECK(fstat(keep(open("plain", O_CREAT | O_WRONLY, 0641)), &status) == 0 && (status.st_mode & 0777) == 0641);
    keep(openat(AT_FDCWD, "plain", read_only));
    keep(creat("made", 0600));
    keep(mkstemp(first));
    keep(mkostemps(second, 2, O_CLOEXEC));
    keep(memfd_create("scratch", 0));
    sprintf(shared, "/memtrack-test-%d", getpid());
    keep(shm_open(shared, O_CREAT | O_RDWR, 0600));
    shm_unlink(shared);
}

APART void with_streams(void) {
    CHECK((streams[0] = fopen("plain", "r")) && (streams[1] = tmpfile()) && (directory = opendir(".")));
    CHECK((streams[2] = freopen("made", "r", fopen("plain", "r"))) && (command = popen("true", "r")));
}

APART void duplicates(void) {
    keep(dup(opened[0]));
    keep(dup2(opened[0], 200));
    keep(dup3(opened[0], 201, O_CLOEXEC));
    CHECK(keep(fcntl(opened[0], F_DUPFD, 202)) == 202 && fcntl(202, F_SETFD, FD_CLOEXEC) == 0);
    CHECK(fcntl(202, F_GETFL) > 2 && dup2(202, 202) == 202);
}

APART void events(void) {
    sigset_t none;
    int pair[2];
    sigemptyset(&none);
    keep(eventfd(0, 0));
    keep(epoll_create1(0));
    keep(timerfd_create(CLOCK_MONOTONIC, 0));
    keep(inotify_init1(0));
    CHECK(signalfd(keep(signalfd(-1, &none, 0)), &none, 0) > 0);
    keep(syscall(SYS_memfd_create, "raw", 0));
    keep_pair(pipe2(pair, 0), pair);
    keep_pair(openpty(&pair[0], &pair[1], NULL, NULL, NULL), pair);
}

APART void sockets(void) {
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    socklen_t bytes = sizeof address;
    int listener = keep(socket(AF_INET, SOCK_STREAM, 0));
    CHECK(bind(listener, (void *)&address, bytes) == 0 && listen(listener, 1) == 0);
    CHECK(getsockname(listener, (void *)&address, &bytes) == 0);
    CHECK(connect(keep(socket(AF_INET, SOCK_STREAM, 0)), (void *)&address, bytes) == 0);
    keep(accept4(listener, NULL, NULL, 0));
    struct sockaddr_un local = {AF_UNIX, "door"};
    CHECK(bind(keep(socket(AF_UNIX, SOCK_DGRAM, 0)), (void *)&local, sizeof local) == 0);
    printf("%d", ntohs(address.sin_port));
}

APART void rights(void) {
    int pair[2];
    keep_pair(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair), pair);
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof pair)] = {0};
    struct msghdr message = {.msg_control = control, .msg_controllen = sizeof control};
    struct cmsghdr *part = CMSG_FIRSTHDR(&message);
    *part = (struct cmsghdr){CMSG_LEN(sizeof pair), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(part), opened, sizeof pair);
    CHECK(sendmsg(pair[0], &message, 0) == 0);
    keep_pair(recvmsg(pair[1], &message, 0), (int *)CMSG_DATA(part));
    CHECK(sendmsg(pair[0], &message, 0) == 0);
    keep_pair(recvmmsg(pair[1], &(struct mmsghdr){message}, 1, 0, NULL) - 1, (int *)CMSG_DATA(part));
}

SCENE(left) {
    files(), with_streams(), duplicates(), events(), sockets(), rights();
}

SCENE(closed) {
    left();
    while (count)
        CHECK(close(opened[--count]) == 0);
    CHECK(!fclose(streams[0]) && !fclose(streams[1]) && !fclose(streams[2]));
    CHECK(!pclose(command) && !closedir(directory));
}
