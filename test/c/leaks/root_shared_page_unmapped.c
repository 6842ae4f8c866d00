// A shared page keeps its contents when it leaves the process's page table, so the block in it is still held.
// expect: none
#include <stdlib.h>
#include <sys/mman.h>

int main(void)
{
    void *volatile *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    page[1] = malloc(420);
    return madvise((void *)page, 4096, MADV_DONTNEED);
}
