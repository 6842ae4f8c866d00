/* Sets up one of each sort of memory, prints "name address" for each, and waits until its input is closed. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <link.h>
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MIB = 1 << 20 };

extern void *__libc_stack_end;
extern char _end[];

long data = 1, bss;
const char constant[] = "constant";
long *const relocated = &data;
__thread long tls;
static sem_t reported;
static long last_tid;

static void show(const char *owner, const char *name, uintptr_t value) {
    printf("%s%s %lx\n", owner, name, value);
}
#define SHOW(owner, name, value) show(owner, name, (uintptr_t)(value))

static int show_module(struct dl_phdr_info *info, size_t size, void *unused) {
    const char *name = strstr(info->dlpi_name, "/libc.so") ? "libc" : strstr(info->dlpi_name, "/ld-") ? "loader" : NULL;
    if (!*info->dlpi_name) {
        SHOW("", "tls.index", info->dlpi_tls_modid);
        SHOW("", "tls.block", info->dlpi_tls_data);
    }
    for (int i = 0; name && i < info->dlpi_phnum; i++) {
        if (info->dlpi_phdr[i].p_type == PT_LOAD) /* The reader keeps the last. */
            SHOW(name, ".end", info->dlpi_addr + info->dlpi_phdr[i].p_vaddr + info->dlpi_phdr[i].p_memsz);
    }
    if (name)
        SHOW(name, ".start", info->dlpi_addr);
    return 0;
}

/* Leaves a frame that has been written to well below the caller's. */
static void show_dead_frame(const char *thread) {
    volatile char frame[16 << 10];
    frame[0] = 1;
    SHOW(thread, ".dead", frame);
}

static void show_thread(const char *thread, long *local) {
    tls = *local = 1;
    last_tid = syscall(SYS_gettid);
    show_dead_frame(thread);
    SHOW(thread, ".local", local);
    SHOW(thread, ".sp", (char *)local - 256);
    SHOW(thread, ".tls", &tls);
    SHOW(thread, ".tp", __builtin_thread_pointer());
    SHOW(thread, ".tid", last_tid);
}

static void *run(void *name) {
    long local;
    show_thread(name, &local);
    SHOW(name, ".block", memset(malloc(100), 1, 100));
    sem_post(&reported);
    while (!strcmp(name, "running"))
        pause();
    return NULL;
}

static pthread_t start(char *name) {
    pthread_t thread;
    pthread_create(&thread, NULL, run, name);
    sem_wait(&reported);
    while (strcmp(name, "running") && syscall(SYS_tgkill, getpid(), last_tid, 0) == 0)
        sched_yield();
    return thread;
}

/* Maps a mebibyte, and writes to its first page. */
static char *show_mapping(const char *name, int flags, int fd) {
    char *start = mmap(NULL, MIB, PROT_READ | PROT_WRITE, flags, fd, 0);
    madvise(start, MIB, MADV_NOHUGEPAGE);
    *start = 1;
    SHOW(name, ".written", start);
    SHOW(name, ".unwritten", start + MIB / 2);
    return start;
}

static int memory_file(const char *name) {
    int fd = memfd_create(name, 0);
    return ftruncate(fd, MIB) == 0 ? fd : -1;
}

static void show_heap(void) {
    char *small = malloc(20), *cached = malloc(200), *mapped = memset(malloc(MIB), 1, MIB);
    void **binned = malloc(5000);
    SHOW("", "small", small);
    SHOW("", "small.usable", malloc_usable_size(small));
    SHOW("", "mapped", mapped);
    SHOW("", "mapped.usable", malloc_usable_size(mapped));
    SHOW("", "guard", malloc(5000)); /* It keeps binned from merging into the top chunk. */
    SHOW("", "cached", cached);
    SHOW("", "binned", binned);
    free(cached);
    free(binned);
    SHOW("", "arena", (char *)binned[0] + 16); /* A chunk in a bin links to two words before that bin. */
    SHOW("", "sbrk", memset(sbrk(64), 1, 64));
}

int main(int argc, char **argv) {
    long local;
    bss = 1;
    sem_init(&reported, 0, 0);
    dl_iterate_phdr(show_module, NULL);
    SHOW("", "stack.end", __libc_stack_end);
    SHOW("", "executable.end", _end);
    SHOW("", "data", &data);
    SHOW("", "bss", &bss);
    SHOW("", "constant", constant);
    SHOW("", "relocated", &relocated);
    SHOW("", "code", main);
    SHOW("", "argv", argv);
    show_thread("main", &local);

    start("running");
    start("finished");
    pthread_join(start("joined"), NULL);

    show_mapping("anonymous", MAP_PRIVATE | MAP_ANONYMOUS, -1);
    show_mapping("shared", MAP_SHARED | MAP_ANONYMOUS, -1);
    show_mapping("file", MAP_PRIVATE, memory_file("file"));
    show_mapping("rings", MAP_SHARED, memory_file("memtrack-rings"));
    mprotect(show_mapping("protected", MAP_PRIVATE | MAP_ANONYMOUS, -1), MIB, PROT_READ);
    mprotect(show_mapping("inaccessible", MAP_PRIVATE | MAP_ANONYMOUS, -1), MIB, PROT_NONE);
    show_heap();

    fflush(stdout);
    close(1);
    return read(0, &local, 1);
}
