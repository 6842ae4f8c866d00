/* Prints "label address" for every sort of memory, and waits to be killed. argv[1] is a library to load. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../../../include/memtrack.h"

struct node { long key; struct node *next; char secret[16]; };
struct cell { char tag; union { long number; char *text; } as; };

struct node *head, *nodes;
struct cell *cell;
void *untyped;
char *large;
long histogram[100];
static char pool[256];
static __thread struct node own;
static sem_t shown;

static void show(const char *label, const volatile void *address) { printf("%s %p\n", label, (const void *)address); }

static __attribute__((noinline)) void show_freed(const char *label, size_t size) {
    void *volatile block = malloc(size);
    show(label, block);
    free(block);
}

static void *worker(void *unused) {
    volatile int local = 0;
    printf("tid %#lx\n", syscall(SYS_gettid));
    show("worker_stack", &local);
    show("worker_tls", &own.next);
    show_freed("worker_freed", 200);
    sem_post(&shown);
    for (;;) pause();
    return unused;
}

static void *call(void *library, const char *name) { return ((void *(*)(void))dlsym(library, name))(); }

int main(int argc, char **argv) {
    static int calls[4];
    volatile int local = 0;
    pthread_t thread;
    void *library = dlopen(argv[1], RTLD_NOW);
    if (!library) return 1;
    printf("pid %#x\n", getpid());
    sem_init(&shown, 0, 0);
    pthread_create(&thread, NULL, worker, NULL);
    sem_wait(&shown);

    head = malloc(sizeof *head);
    nodes = calloc(10, sizeof *nodes);
    cell = malloc(sizeof *cell);
    untyped = malloc(48);
    large = malloc(1 << 20);
    strcpy(head->secret, "swordfish");
    memtrack_track_alloc(pool + 64, 32, "slab");
    show("member", &head->next);
    show("secret", &head->secret[1]);
    show("element", &nodes[7].next);
    show("union", &cell->as);
    show("padding", &cell->tag + 1);
    show("untyped", (char *)untyped + 40);
    show("large", large + 500000);
    show("large_header", large - 8);
    show("object", pool + 70);
    show("global", &histogram[42]);
    show("local_static", &calls[2]);
    show("code", (char *)worker + 1);
    show("stack", &local);
    show("tls", &own.next);
    show("library_static", call(library, "library_static"));
    show("library_tls", call(library, "library_tls"));
    show("anonymous", mmap(NULL, 4096, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
    show("file", (char *)mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, open(argv[0], O_RDONLY), 0) + 100);
    show("null", NULL);
    show_freed("freed", 300);
    fflush(stdout);
    if (argc > 2 && fork() == 0) {
        printf("child %#x\n", getpid());
        cell = malloc(sizeof *cell);
        show("own_block", cell);
        argc = 0;
    }
    if (argc <= 2) puts("ready");
    fflush(stdout);
    for (;;) pause();
}
