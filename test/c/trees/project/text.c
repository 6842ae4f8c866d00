#include <string.h>

char *text_copy(const char *text) {
    return strdup(text);
}
