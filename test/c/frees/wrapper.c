// A library that wraps malloc, or else a program that frees a block which it has got past that wrapper.
#include <stdlib.h>

void *__libc_malloc(size_t size);

#ifdef WRAPPER
void *malloc(size_t size) { return __libc_malloc(size); }
#else
int main(void) { free(__libc_malloc(8)); }
#endif
