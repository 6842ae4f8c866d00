#include "libc_environment.h"

#include <string.h>
#include <sys/auxv.h>

#include "libc.h"
#include "libc_hidden.h"

enum { MAX_AUXILIARY_BYTES = 4096 };

extern char **environ;

char **mt_arguments(void) {
    return (char **)mt_initial_stack() + 1;
}

static char **initial_variables(void) {
    return mt_arguments() + *(long *)mt_initial_stack() + 1;
}

char **mt_variables(void) {
    return environ ? environ : initial_variables();
}

const char *mt_value_in(char *const variables[], const char *name) {
    size_t length = strlen(name);
    for (char *const *entry = variables; entry && *entry; entry++)
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            return *entry + length + 1;
    return NULL;
}

const char *mt_getenv(const char *name) {
    const char *value = mt_hidden_value(name);
    value = value ? value : mt_value_in(mt_variables(), name);
    return value && *value ? value : NULL;
}

bool mt_has_settings(void) {
    for (char **entry = mt_variables(); *entry; entry++)
        if (strncmp(*entry, "MEMTRACK_", 9) == 0)
            return true;
    return false;
}

struct mt_range mt_add_variable(char *assignment) {
    size_t name_length = strcspn(assignment, "=") + 1, count = 0;
    char **old = mt_variables();
    for (; old[count]; count++)
        if (strncmp(old[count], assignment, name_length) == 0) {
            old[count] = assignment;
            return (struct mt_range){0, 0};
        }
    size_t bytes = (count + 2) * sizeof *old + MAX_AUXILIARY_BYTES;
    char **grown = mt_map_private(bytes);
    if (!grown)
        return (struct mt_range){0, 0};
    /* The new variable goes first, because programs that set their title assume that the last one marks the end of the
     * strings on the stack. Some programs look for the auxiliary vector after the array, so we copy that too. */
    grown[0] = assignment;
    memcpy(grown + 1, old, count * sizeof *grown);
    if (old == initial_variables())
        for (size_t at = count + 1; old[at] && at < count + MAX_AUXILIARY_BYTES / sizeof *old - 2; at += 2)
            memcpy(grown + 1 + at, old + at, 2 * sizeof *old);
    environ = grown;
    return (struct mt_range){(uintptr_t)grown, (uintptr_t)grown + bytes};
}

unsigned long mt_auxiliary_value(unsigned long type) {
    int saved = errno;
    unsigned long value = getauxval(type);
    errno = saved;
    return value;
}
