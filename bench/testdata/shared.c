/* Two processes write to the same 32 MiB, and the child to 16 MiB of its own. They end with their input. */
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static char *filled(size_t size, int flags) {
    return memset(mmap(NULL, size, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0), 1, size);
}

int main(void) {
    char *shared = filled(32 << 20, MAP_SHARED);
    if (fork())
        return wait(NULL) < 0;
    memset(shared, 2, 32 << 20);
    char *own = filled(16 << 20, MAP_PRIVATE);
    return write(STDOUT_FILENO, own, 1) != 1 || read(STDIN_FILENO, own, 1) != 0;
}
