#include "sys_socket.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>

union control {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(MT_MAX_DESCRIPTORS * sizeof(int))];
};

void mt_set_timeouts(int socket) {
    struct timeval limit = {MT_TIMEOUT_MS / 1000, 0};
    mt_syscall(SYS_setsockopt, socket, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
    mt_syscall(SYS_setsockopt, socket, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
}

int mt_dial(const char *path, bool abstract) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = strlen(path);
    if (length >= sizeof address.sun_path)
        return -ENAMETOOLONG;
    memcpy(address.sun_path + abstract, path, length);
    long socket = mt_syscall(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), result;
    if (socket < 0)
        return (int)socket;
    mt_set_timeouts((int)socket);
    do
        result = mt_syscall(SYS_connect, socket, &address, offsetof(struct sockaddr_un, sun_path) + length + 1);
    while (result == -EINTR);
    if (result < 0)
        mt_syscall(SYS_close, socket);
    return (int)(result < 0 ? result : socket);
}

static struct ucred peer_of(int socket) {
    struct ucred peer = {.uid = UINT32_MAX};
    socklen_t length = sizeof peer;
    mt_syscall(SYS_getsockopt, socket, SOL_SOCKET, SO_PEERCRED, &peer, &length);
    return peer;
}

uint32_t mt_peer_user(int socket) {
    return peer_of(socket).uid;
}

static bool send_all(int socket, const void *data, size_t bytes, const struct mt_descriptors *descriptors) {
    union control control = {0};
    struct iovec rest = {(void *)data, bytes};
    struct msghdr message = {.msg_iov = &rest, .msg_iovlen = 1};
    if (descriptors && descriptors->count) {
        size_t size = descriptors->count * sizeof(int);
        control.header =
            (struct cmsghdr){.cmsg_len = CMSG_LEN(size), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(control.bytes + CMSG_LEN(0), descriptors->list, size);
        message.msg_control = &control;
        message.msg_controllen = CMSG_SPACE(size);
    }
    while (rest.iov_len) {
        long sent = mt_syscall(SYS_sendmsg, socket, &message, MSG_NOSIGNAL);
        if (sent == -EINTR)
            continue;
        if (sent <= 0)
            return false;
        rest = (struct iovec){(char *)rest.iov_base + sent, rest.iov_len - (size_t)sent};
        message.msg_controllen = 0;
    }
    return true;
}

/* gVisor answers the question about a socket's peer with the asker's own ids. The collector can then learn ours only
 * from a message, and the kernel adds them to one while SO_PASSCRED is set. */
bool mt_send(int socket, const void *data, size_t bytes, const struct mt_descriptors *descriptors) {
    if (descriptors || peer_of(socket).pid != mt_getpid())
        return send_all(socket, data, bytes, descriptors);
    mt_syscall(SYS_setsockopt, socket, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int));
    bool sent = send_all(socket, data, bytes, NULL);
    mt_syscall(SYS_setsockopt, socket, SOL_SOCKET, SO_PASSCRED, &(int){0}, sizeof(int));
    return sent;
}

size_t mt_receive(int socket, void *data, size_t bytes, struct mt_descriptors *descriptors) {
    size_t received = 0;
    descriptors->count = 0;
    while (received < bytes) {
        union control control = {0};
        struct iovec rest = {(char *)data + received, bytes - received};
        struct msghdr message = {.msg_iov = &rest, .msg_iovlen = 1, .msg_control = &control};
        message.msg_controllen = descriptors->count ? 0 : CMSG_LEN(sizeof descriptors->list);
        long got = mt_syscall(SYS_recvmsg, socket, &message, MSG_CMSG_CLOEXEC);
        if (got == -EINTR)
            continue;
        if (got <= 0)
            break;
        received += (size_t)got;
        if (control.header.cmsg_type == SCM_RIGHTS && control.header.cmsg_len > CMSG_LEN(0)) {
            descriptors->count = (control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
            memcpy(descriptors->list, control.bytes + CMSG_LEN(0), descriptors->count * sizeof(int));
        }
    }
    return received;
}

void mt_close_all(const struct mt_descriptors *descriptors) {
    for (size_t i = 0; i < descriptors->count; i++)
        mt_syscall(SYS_close, descriptors->list[i]);
}
