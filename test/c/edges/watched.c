/* Touches the edges of blocks with its own instructions, and prints the findings that it expects. */
#define _GNU_SOURCE
#include <assert.h>
#include <emmintrin.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXPECT(finding, ...) (printf("%d %s\n", __LINE__, finding), __VA_ARGS__)
#define AT(type, block, index) (((volatile type *)(block))[index])

static volatile uintptr_t sink;
static void *volatile kept;

static void copy_by_string_instruction(void *to, const void *from, size_t bytes) {
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(bytes) : : "memory");
}

/* Allocates as a parser does, while its input is live. */
static __attribute__((noinline)) void build_tree(void) {
    for (int i = 0; i < 20; i++) {
        kept = malloc(64), kept = malloc(40), kept = malloc(5);
        sink++;
    }
}

static void unsound(void) {
    char *p, out[64];
    EXPECT("1 read underflow", p = malloc(10), sink = AT(char, p, -1), free(p));
    EXPECT("1 read overflow", p = malloc(10), sink = AT(char, p, 10), free(p));
    EXPECT("4 read overflow", p = malloc(5 * sizeof(int)), sink = AT(int, p, 5), free(p));
    EXPECT("8 read overflow", p = malloc(3 * sizeof(double)), sink = AT(double, p, 3), free(p));
    EXPECT("8 read underflow", p = malloc(32), sink = AT(long, p, -1), free(p));
    EXPECT("2 write overflow", p = malloc(6), AT(short, p, 3) = 0, free(p));
    EXPECT("1 write underflow", p = malloc(6), AT(char, p, -1) = 0, free(p));
    EXPECT("1 read overflow", p = strdup("text"), sink = AT(char, p, 5), free(p));
    EXPECT("1 read overflow", p = malloc(10), copy_by_string_instruction(out, p, 11), free(p));
    EXPECT("1 write underflow", p = malloc(10), copy_by_string_instruction(p - 1, out, 4), free(p));
    EXPECT("1 read overflow", p = malloc(7), build_tree(), sink = AT(char, p, 7), free(p));
    /* One block loses its watchpoints to newer ones, and another is live at the exit. */
    EXPECT("1 read overflow", p = malloc(10), sink = AT(char, p, 10));
    free((char *[]){malloc(1), malloc(1), kept = malloc(1)}[0] = p);
    EXPECT("1 read underflow", kept = malloc(10), sink = AT(char, kept, -1));
}

static void sound(void) {
    char *p = calloc(1, 13);
    sink = AT(uint64_t, p, 1);
    sink = AT(uint32_t, p, 3);
    sink = _mm_movemask_epi8(AT(__m128i, p, 0));
    free(p);
    p = strdup("text");
    sink = strlen(p) + (uintptr_t)strchr(p, 'y');
    free(p);
}

/* This would take an hour if every hit were recorded. */
static void hammer(void) {
    char *p = calloc(1, 13);
    for (long i = 0; i < 1000000000; i++)
        sink = AT(uint64_t, p, 1);
    free(p);
}

/* The copies of the stack have the only pointers to this block. */
static __attribute__((noinline)) void leak(void) {
    char *volatile p = calloc(1, 13);
    sink = AT(uint64_t, p, 1);
    p = NULL;
}

static void *release(void *block) {
    free(block);
    return NULL;
}

static void unnoticed(void) {
    int lowest = dup(0);
    close(lowest);
    sigset_t signals;
    sigfillset(&signals);
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &signals, NULL, sizeof(uint64_t));
    char *p = malloc(10);
    EXPECT("1 read underflow", sink = AT(char, p, -1));
    sigpending(&signals);
    assert(sigisemptyset(&signals) && dup(0) == lowest && close(lowest) == 0);
    fflush(stdout);
    if (fork() == 0) {
        free(p);
        EXPECT("1 read overflow", p = malloc(10), sink = AT(char, p, 10), free(p));
        exit(0);
    }
    int status;
    assert(wait(&status) > 0 && status == 0);
    pthread_t thread;
    pthread_create(&thread, NULL, release, p);
    pthread_join(thread, NULL);
}

static void kill_for_perf_events(void) {
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    assert(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, code}) == 0);
}

static int count_watchpoints(void) {
    static char maps[1 << 20];
    int file = open("/proc/self/maps", O_RDONLY), count = 0;
    for (ssize_t got = 0, length = 0; (got = read(file, maps + length, sizeof maps - 1 - length)) > 0;)
        length += got;
    close(file);
    for (const char *at = maps; (at = strstr(at, "[perf_event]")); at++)
        count++;
    return count;
}

int main(int count, char **words) {
    const char *mode = words[count - 1];
    if (strcmp(mode, "unsound") == 0)
        unsound();
    if (strcmp(mode, "sound") == 0)
        sound(), hammer();
    if (strcmp(mode, "leak") == 0)
        leak();
    if (strcmp(mode, "unnoticed") == 0)
        unnoticed();
    if (strcmp(mode, "count") == 0) {
        kept = malloc(10);
        printf("%d\n", count_watchpoints());
    }
    if (strcmp(mode, "filtered") == 0) {
        kill_for_perf_events();
        execv(words[0], (char *[]){words[0], "count", NULL});
    }
    if (strcmp(mode, "no-descriptors") == 0) {
        free(malloc(1));
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0});
        sound();
    }
    return 0;
}
