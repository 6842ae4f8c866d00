#include <stddef.h>

void *xmalloc(size_t bytes);
void *zalloc(size_t bytes);
char *text_new(const char *text);
