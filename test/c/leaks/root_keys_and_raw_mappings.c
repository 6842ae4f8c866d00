// Blocks are held from a late pthread key, a mapping made by a raw system call, a page made read-only afterwards, a
// shared mapping, memory from sbrk, and the spare bytes that malloc_usable_size offers. One is dropped.
// cflags: -O1 -g -pthread
// expect: definite 340 1 in main
#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static void *volatile sink;
static void *volatile *volatile roomy;

int main(void)
{
    const int writable = PROT_READ | PROT_WRITE;
    pthread_key_t key;
    for (int i = 0; i < 100; i++)
        pthread_key_create(&key, NULL);
    pthread_setspecific(key, malloc(341));
    void *volatile *page = (void *)syscall(SYS_mmap, 0, 4096, writable, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    page[3] = malloc(342);
    page = mmap(NULL, 4096, writable, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    page[4] = malloc(343);
    mprotect((void *)page, 4096, PROT_READ);
    page = mmap(NULL, 4096, writable, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    page[5] = malloc(344);
    page = sbrk(4096);
    page[6] = malloc(345);
    roomy = malloc(9);
    roomy[malloc_usable_size((void *)roomy) / sizeof(void *) - 1] = malloc(346);
    sink = malloc(340);
    sink = NULL;
    return 0;
}
