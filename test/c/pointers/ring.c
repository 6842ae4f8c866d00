// Gives blocks to an io_uring as the data of requests, and leaves them in the state that argv[1] names. Then it loses
// the data of one request that it has reaped. It exits with 77 if the kernel refuses a ring.
#include <liburing.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SLOTS = 8 };

static struct io_uring ring;
static int ends[2];
static char byte;

static void queue_nop(void *data) {
    struct io_uring_sqe *entry = io_uring_get_sqe(&ring);
    io_uring_prep_nop(entry);
    io_uring_sqe_set_data(entry, data);
}

static void reap_nop(void *data) {
    struct io_uring_cqe *completion;
    queue_nop(data);
    io_uring_submit(&ring);
    if (io_uring_wait_cqe(&ring, &completion))
        abort();
    io_uring_cqe_seen(&ring, completion);
}

static void wrap_around(void) {
    for (int i = 0; i < 3 * SLOTS; i++)
        reap_nop(NULL);
}

__attribute__((noinline)) static void lose_reaped(void) { reap_nop(malloc(70)); }

__attribute__((noinline)) static void hand_over(int reads) {
    for (int i = 0; i < 3; i++) {
        void **request = malloc(64);
        request[1] = malloc(10);
        if (reads) {
            struct io_uring_sqe *entry = io_uring_get_sqe(&ring);
            io_uring_prep_read(entry, ends[0], &byte, 1, 0);
            io_uring_sqe_set_data(entry, request);
        } else {
            queue_nop(request);
        }
    }
}

int main(int count, char **arguments) {
    const char *state = arguments[1];
    if (pipe(ends) || io_uring_queue_init(SLOTS, &ring, 0))
        return 77;
    if (count > 2)
        wrap_around();
    if (strcmp(state, "overwritten") != 0)
        lose_reaped();
    hand_over(strcmp(state, "in flight") == 0 || strncmp(state, "overwritten", 11) == 0);
    if (strcmp(state, "unsubmitted") != 0)
        io_uring_submit(&ring);
    if (strncmp(state, "overwritten", 11) == 0)
        wrap_around();
    return 0;
}
