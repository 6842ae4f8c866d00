/* A program that has libc load a module for iconv, and with -DMODULE that module. The program itself imports nothing
 * that could reach libc's allocator past the hooks. */
#include <iconv.h>
#include <stddef.h>

#ifdef MODULE
void *__libc_malloc(size_t size);

__attribute__((constructor)) static void lose_in_module(void) {
    void *volatile block = __libc_malloc(77);
    block = NULL;
    (void)block;
}

/* libc looks for this, and calls it only to convert. */
void gconv(void) {
}
#else
int main(void) {
    return iconv_close(iconv_open("UTF-8", "LEAKY"));
}
#endif
