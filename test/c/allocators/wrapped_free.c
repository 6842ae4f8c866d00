// Has a free and a realloc of its own, which call libc's by their other names. It also calls cfree, which libc keeps
// only for old programs. It loses one block.
#include "../trees/common.h"

void __libc_free(void *block), *__libc_realloc(void *block, size_t size), old_cfree(void *block);
__asm__(".symver old_cfree, cfree@GLIBC_2.2.5");

void free(void *block) {
    __libc_free(block);
}

void *realloc(void *block, size_t size) {
    return __libc_realloc(block, size);
}

LOSER(lose_one, 77)

int main(void) {
    free(sink = realloc(sink = malloc(100), 200000));
    old_cfree(sink = malloc(300));
    lose_one();
    return 0;
}
