/* Asks for leak checks and counts, in the way that its argument names, and prints the answers. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <valgrind/memcheck.h>

#define APART static __attribute__((noinline))

static volatile unsigned long hidden[8];
static void *volatile kept, *volatile inside;

APART void lose(int index, size_t bytes) {
    void *volatile block = malloc(bytes);
    hidden[index] = ~(unsigned long)block;
}

APART void find(int index) {
    free((void *)~hidden[index]);
}

APART void print_counts(void) {
    unsigned long bytes[4], blocks[4];
    VALGRIND_COUNT_LEAKS(bytes[0], bytes[1], bytes[2], bytes[3]);
    VALGRIND_COUNT_LEAK_BLOCKS(blocks[0], blocks[1], blocks[2], blocks[3]);
    printf("lost %lu/%lu possible %lu/%lu reachable %lu/%lu suppressed %lu/%lu errors %u\n", bytes[0], blocks[0],
           bytes[1], blocks[1], bytes[2], blocks[2], bytes[3], blocks[3], VALGRIND_COUNT_ERRORS);
}

/* Its variables lie where those of the previous callee did, and have no values yet at the check. */
APART unsigned long lost_bytes(void) {
    unsigned long lost, possible, reachable, suppressed;
    VALGRIND_DO_QUICK_LEAK_CHECK;
    VALGRIND_COUNT_LEAKS(lost, possible, reachable, suppressed);
    return lost + possible + 0 * (reachable + suppressed);
}

APART void make_each_kind(void) {
    lose(0, 16);
    *(void **)~hidden[0] = malloc(200);
    inside = (char *)malloc(3000) + 24;
    kept = malloc(40000);
}

static void kinds(void) {
    print_counts();
    make_each_kind();
    lose(1, 7);
    VALGRIND_DO_QUICK_LEAK_CHECK;
    print_counts();
    VALGRIND_DO_LEAK_CHECK;
    print_counts();
}

static void deltas(void) {
    for (volatile int i = 0; i < 2; i++) {
        lose(i, 10);
        VALGRIND_DO_ADDED_LEAK_CHECK;
    }
    VALGRIND_DO_ADDED_LEAK_CHECK;
    find(0);
    lose(2, 33);
    VALGRIND_DO_CHANGED_LEAK_CHECK;
    find(1);
    VALGRIND_DO_CHANGED_LEAK_CHECK;
    print_counts();
    find(2);
}

/* Valgrind has this request from 3.21 on. */
static void only_new(void) {
    for (volatile int i = 0; i < 2; i++) {
        lose(i, 10);
        VALGRIND_DO_CLIENT_REQUEST_STMT(VG_USERREQ__DO_LEAK_CHECK, 0, 3, 0, 0, 0);
    }
    find(0);
    find(1);
}

static void stale(void) {
    lose(0, 56);
    printf("lost %lu\n", lost_bytes());
    lose(1, 100);
    VALGRIND_DO_QUICK_LEAK_CHECK;
    print_counts();
}

/* Each of these has the only pointer to a block in a place that no call would keep. */
#define HOLD_IN(name, constraint)                                                                                      \
    APART void hold_in_##name(void) {                                                                                  \
        register unsigned long block __asm__(#name);                                                                   \
        __asm__ volatile("notq %1; movq %1, %0; notq %1" : "=" constraint(block), "+m"(hidden[0]));                    \
        VALGRIND_DO_QUICK_LEAK_CHECK;                                                                                  \
        __asm__ volatile("movq %1, %0; notq %0" : "=m"(hidden[0]) : constraint(block));                                \
    }
HOLD_IN(rdi, "r")
HOLD_IN(r10, "r")
HOLD_IN(xmm7, "x")

APART void hold_in_red_zone(void) {
    volatile unsigned long block = ~hidden[0];
    __asm__ volatile("xor %%ecx, %%ecx" : : : "rcx", "rsi", "rdi", "r8", "r9", "r10", "r11");
    VALGRIND_DO_QUICK_LEAK_CHECK;
    hidden[0] = ~block;
}

APART void check_then_free(void *block) {
    VALGRIND_DO_QUICK_LEAK_CHECK;
    free(block);
}

static void held(void) {
    void (*volatile holders[])(void) = {hold_in_rdi, hold_in_r10, hold_in_xmm7, hold_in_red_zone};
    lose(0, 56);
    for (size_t i = 0; i < sizeof holders / sizeof *holders; i++) {
        holders[i]();
        print_counts();
    }
    check_then_free((void *)~hidden[0]);
    print_counts();
}

APART void free_again(void) {
    free(kept);
}

static void errors(void) {
    kept = malloc(8);
    free(kept);
    for (volatile int i = 0; i < 3; i++) {
        print_counts();
        free_again();
    }
    VALGRIND_DISABLE_ERROR_REPORTING;
    free_again();
    VALGRIND_ENABLE_ERROR_REPORTING;
    print_counts();
}

static void overflow(void) {
    kept = malloc(16);
    inside = malloc(10);
    print_counts();
    ((volatile char *)kept)[16] = 1;
    print_counts();
    ((volatile char *)inside)[10] = 1;
    print_counts();
    free(kept);
    free(inside);
    print_counts();
}

static void messages(void) {
    printf("%d\n", VALGRIND_PRINTF("test %d ", 1));
    VALGRIND_PRINTF("of %s\nsecond line\n", "two");
    VALGRIND_PRINTF_BACKTRACE("from here\n");
}

static void in_fork(void) {
    if (fork() == 0) {
        lose(0, 56);
        printf("lost %lu\n", lost_bytes());
        find(0);
        exit(0);
    }
    wait(NULL);
}

static void *check_often(void *wrong) {
    for (int i = 0; i < 20; i++) {
        void *block = malloc(24);
        *(unsigned long *)wrong += lost_bytes();
        check_then_free(block);
    }
    return NULL;
}

static void threads(void) {
    pthread_t others[3];
    unsigned long wrong[3] = {0};
    for (int i = 0; i < 3; i++)
        pthread_create(&others[i], NULL, check_often, &wrong[i]);
    for (int i = 0; i < 3; i++)
        pthread_join(others[i], NULL);
    printf("lost %lu\n", wrong[0] + wrong[1] + wrong[2]);
}

static void not_honoured(void) {
    char byte = 0;
    for (int i = 0; i < 3; i++)
        printf("%d", (int)VALGRIND_MAKE_MEM_NOACCESS(&byte, 1));
    printf("%d", (int)VALGRIND_MAKE_MEM_NOACCESS(&byte, 1));
    printf(" %d\n", (int)VALGRIND_DO_CLIENT_REQUEST_EXPR(42, VG_USERREQ_TOOL_BASE('H', 'G') + 256, 0, 0, 0, 0, 0));
    VALGRIND_STACK_DEREGISTER(VALGRIND_STACK_REGISTER(&byte, &byte + 1));
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } ways[] = {{"kinds", kinds},
                {"deltas", deltas},
                {"new", only_new},
                {"stale", stale},
                {"held", held},
                {"errors", errors},
                {"overflow", overflow},
                {"messages", messages},
                {"threads", threads},
                {"fork", in_fork},
                {"not-honoured", not_honoured}};
    setvbuf(stdout, NULL, _IONBF, 0);
    for (size_t i = 0; argc > 1 && i < sizeof ways / sizeof *ways; i++)
        if (strcmp(argv[1], ways[i].name) == 0) {
            ways[i].run();
            return 0;
        }
    return 2;
}
