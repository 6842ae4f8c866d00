// Forks argv[1] children. Each damages its own unwind tables at random, in memory, and then loses a block at the end of
// a chain of frames of several shapes, on a thread or on the main stack. Nothing in the program reads the tables.
#define _GNU_SOURCE
#include <alloca.h>
#include <link.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/mman.h>

#include "../trees/common.h"

LOSER(lose, 10)

static volatile size_t amount = 16;
// The part of a segment from .eh_frame_hdr on, which .eh_frame follows.
static unsigned char *tables;
static size_t table_bytes;

static int find_tables(struct dl_phdr_info *program, size_t size, void *unused) {
    for (int i = 0; i < program->dlpi_phnum; i++)
        if (program->dlpi_phdr[i].p_type == PT_GNU_EH_FRAME)
            tables = (unsigned char *)(program->dlpi_addr + program->dlpi_phdr[i].p_vaddr);
    for (int i = 0; i < program->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &program->dlpi_phdr[i];
        uintptr_t offset = (uintptr_t)tables - program->dlpi_addr - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && offset < segment->p_filesz)
            table_bytes = segment->p_filesz - offset;
    }
    return size || unused;
}

static void scribble(void) {
    static const uint32_t extremes[] = {0, 0xffffffff, 0x7fffffff, 0x80000000, 0x0fffffff, 0x80808080, 0xfffff000};
    for (int left = 1 << rand() % 7; left > 0; left--) {
        size_t at = (size_t)rand() % (rand() % 8 ? table_bytes - 4 : 16);
        uint32_t word = rand() % 2 ? extremes[rand() % 7] : (uint32_t)(rand() >> rand() % 31) * (rand() % 2 ? 1U : -1U);
        if (rand() % 3 == 0)
            memcpy(tables + (at & -4UL), &word, sizeof word);
        else
            tables[at] = (unsigned char)(rand() % 2 ? rand() : tables[at] ^ 1 << rand() % 8);
    }
}

__attribute__((noinline)) static void realigned(void) {
    volatile char aligned[64] __attribute__((aligned(128)));
    volatile char *extra = alloca(amount);
    aligned[0] = extra[0] = 0;
    lose();
    (void)aligned[0];
}

static void on_signal(int number) {
    volatile char *extra = alloca(amount);
    extra[0] = (char)number;
    realigned();
    (void)extra[0];
}

__attribute__((noinline)) static void *large(void *unused) {
    volatile char bytes[5000];
    bytes[0] = 0;
    raise(SIGUSR1);
    return bytes[0] ? unused : NULL;
}

static void be_child(int seed) {
    pthread_t thread;
    srand((unsigned)seed);
    scribble();
    if (seed % 2)
        CHECK(pthread_create(&thread, NULL, large, NULL) == 0 && pthread_join(thread, NULL) == 0);
    else
        large(NULL);
    exit(0);
}

int main(int argc, char **argv) {
    dl_iterate_phdr(find_tables, NULL);
    uintptr_t page = (uintptr_t)tables & -4096UL;
    CHECK(argc == 2 && table_bytes > 100);
    CHECK(mprotect((void *)page, (uintptr_t)tables + table_bytes - page, PROT_READ | PROT_WRITE | PROT_EXEC) == 0);
    signal(SIGUSR1, on_signal);
    for (int seed = 1; seed <= atoi(argv[1]); seed++) {
        pid_t child = fork();
        if (child == 0)
            be_child(seed);
        reap(child, 0);
    }
    say("ok");
    return 0;
}
