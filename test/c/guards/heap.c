// Uses the guarded heap rightly and wrongly, with blocks of each kind. The arguments are a case, a size and an
// alignment.
#define _GNU_SOURCE
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define FUNCTION static __attribute__((noinline))
#define CHECK(condition) ((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, #condition), exit(1)))

static size_t size, alignment;
static volatile char *volatile block;

FUNCTION void allocate(void) {
    block = alignment ? memalign(alignment, size) : malloc(size);
}

FUNCTION void release(void) {
    free((void *)block);
    __asm__ volatile("");
}

FUNCTION void churn(size_t bytes, int count) {
    for (int i = 0; i < count; i++) {
        void *volatile other = malloc(bytes);
        free(other);
    }
}

// Each depth of the stack is a new place to the budget, so this leaves nothing of it.
FUNCTION void spend_guard_pages(int depth) {
    churn(1, 1);
    if (depth)
        spend_guard_pages(depth - 1);
    __asm__ volatile("");
}

// ---- Mistakes ----

FUNCTION void write_past(void) {
    allocate();
    block[size] = 0;
    release();
}

FUNCTION void write_before(void) {
    allocate();
    block[-1] = 0;
    release();
}

FUNCTION void write_past_and_keep(void) {
    allocate();
    block[size] = 0;
}

FUNCTION void write_freed(void) {
    allocate();
    block[size - 1] = 7;
    release();
    CHECK(block[size - 1] == 7);
    block[size / 2] = 1;
}

FUNCTION void write_freed_and_reuse(void) {
    write_freed();
    for (int i = 0; i < 3000; i++) {
        allocate();
        release();
    }
}

// The overflow runs through the blocks that follow, which stay live.
FUNCTION void write_far_past(void) {
    static void *volatile neighbours[4];
    allocate();
    for (int i = 0; i < 4; i++)
        neighbours[i] = malloc(size);
    for (size_t i = 0; i < 3 * size; i++)
        block[i] = 'x';
    release();
    for (int i = 0; i < 4; i++)
        free(neighbours[i]);
}

// ---- Right uses ----

FUNCTION void fill(unsigned char *bytes, size_t count, unsigned seed) {
    for (size_t i = 0; i < count; i++)
        bytes[i] = (unsigned char)(seed + i / 3);
}

FUNCTION int is_filled(const unsigned char *bytes, size_t count, unsigned seed) {
    for (size_t i = 0; i < count; i++)
        if (bytes[i] != (unsigned char)(seed + i / 3))
            return 0;
    return 1;
}

enum { SHARED = 512 };
static unsigned char *shared[SHARED];

// Passes blocks of all kinds between threads. Each is filled by its size. A count of 0 is for ever.
static void *shuffle(void *count) {
    unsigned state = (unsigned)gettid();
    for (uintptr_t i = 0; i < (uintptr_t)count || !count; i++) {
        // The sizes drift, so that classes run dry and give their slabs to others.
        size_t limit = rand_r(&state) % 256 ? 64 + i / 16 % 1200 : 200000, bytes = rand_r(&state) % limit;
        size_t aligned = rand_r(&state) % 16 ? 16 : 32 << rand_r(&state) % 9;
        unsigned char *new = aligned > 16 ? memalign(aligned, bytes) : calloc(bytes, 1);
        CHECK(new && (uintptr_t) new % aligned == 0 && malloc_usable_size(new) == bytes);
        CHECK(aligned > 16 || !bytes || (new[0] == 0 && memcmp(new, new + 1, bytes - 1) == 0));
        fill(new, bytes, bytes);
        unsigned char *old = __atomic_exchange_n(&shared[rand_r(&state) % SHARED], new, __ATOMIC_ACQ_REL);
        size_t old_bytes = malloc_usable_size(old), resized = 1 + rand_r(&state) % (2 * old_bytes + 1);
        old = realloc(old, resized);
        CHECK(old && is_filled(old, resized < old_bytes ? resized : old_bytes, old_bytes));
        free(old);
    }
    return NULL;
}

// The forks and the exit check all blocks, while other threads use them.
FUNCTION void share(void) {
    pthread_t thread;
    for (int i = 0; i < 3; i++)
        CHECK(pthread_create(&thread, NULL, shuffle, NULL) == 0 && pthread_detach(thread) == 0);
    for (int i = 0; i < 4; i++) {
        shuffle((void *)10000);
        int status;
        if (fork() == 0) {
            shuffle((void *)1000);
            _exit(0);
        }
        CHECK(wait(&status) > 0 && status == 0);
    }
}

FUNCTION void refuse(void) {
    volatile size_t huge = SIZE_MAX - 8;
    void *result = NULL;
    allocate();
    errno = 0;
    CHECK(!malloc(huge) && errno == ENOMEM && !calloc(huge, 2) && !memalign(64, huge));
    CHECK(posix_memalign(&result, 24, 8) == EINVAL && posix_memalign(&result, 64, huge) == ENOMEM && !result);
    CHECK(!realloc((void *)block, huge) && !realloc((void *)block, huge / 1024));
    CHECK(!realloc((void *)block, 0));
}

FUNCTION void zero_under_perturb(void) {
    CHECK(mallopt(M_PERTURB, 0x55) == 1);
    block = calloc(size, 1);
    CHECK(block[0] == 0 && block[size - 1] == 0);
}

// A large block is not copied, so its untouched pages stay so. What it loses at its end holds nothing alive.
FUNCTION void trim(void) {
    allocate();
    *(void *volatile *)(block + size / 2 + 64) = malloc(24);
    block = realloc(realloc((void *)block, size), size / 2);
    unsigned char is_resident;
    CHECK(mincore((void *)((uintptr_t)(block + size / 4) & -4096), 1, &is_resident) == 0 && !(is_resident & 1));
}

// A coroutine's stack gets a guard page of the program's own in this way.
FUNCTION void protect_own_page(void) {
    allocate();
    CHECK(mprotect((void *)block, 4096, PROT_NONE) == 0);
    if (size > 4096)
        release();
    else
        CHECK(mprotect((void *)block, 4096, PROT_READ) == 0);
}

// The page of the block's last byte has its canary too, and perhaps the next block's.
FUNCTION void protect_last_page(void) {
    static void *volatile next;
    allocate();
    next = malloc(size);
    CHECK(next && mprotect((void *)((uintptr_t)(block + size - 1) & -4096), 1, PROT_NONE) == 0);
    if (size > 1 << 18)
        release();
}

FUNCTION void count_bytes(void) {
    enum { COUNT = 1000 };
    static void *volatile blocks[COUNT];
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    size_t before = mallinfo().uordblks;
    for (int i = 0; i < COUNT; i++)
        blocks[i] = malloc(size);
    CHECK((size_t)mallinfo().uordblks >= before + COUNT * size);
    for (int i = 0; i < COUNT; i++)
        free(blocks[i]);
    CHECK((size_t)mallinfo().uordblks < before + COUNT * size / 10);
}

// The only pointer to the lost block stays in a freed one.
FUNCTION void lose(void) {
    allocate();
    *(void *volatile *)block = malloc(size);
    release();
    block = NULL;
}

// A new place gets a guard page however busy the old ones are, and only a guard page catches this read.
FUNCTION void read_freed_late(void) {
    // Services give up new privileges without installing a filter, which must not end the guard pages.
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    churn(size, 100000);
    allocate();
    release();
    (void)block[0];
}

int main(int count, char **words) {
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {
#define CASE(name) {#name, name}
        CASE(write_past),
        CASE(write_before),
        CASE(write_past_and_keep),
        CASE(write_freed),
        CASE(write_far_past),
        CASE(write_freed_and_reuse),
        CASE(share),
        CASE(refuse),
        CASE(count_bytes),
        CASE(protect_own_page),
        CASE(lose),
        CASE(read_freed_late),
        CASE(zero_under_perturb),
        CASE(trim),
        CASE(protect_last_page),
    };
    size = strtoul(words[2], NULL, 0);
    alignment = strtoul(words[3], NULL, 0);
    if (count > 4)
        spend_guard_pages(5000);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (strcmp(cases[i].name, words[1]) == 0)
            cases[i].run();
    return write(1, "went on\n", 8) != 8;
}
