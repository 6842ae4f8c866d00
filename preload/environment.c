#include "environment.h"

#include <string.h>
#include <sys/auxv.h>

#include "sys.h"

extern char **environ;

char **mt_arguments(void) {
    return (char **)__libc_stack_end + 1;
}

char **mt_variables(void) {
    return environ ? environ : mt_arguments() + *(long *)__libc_stack_end + 1;
}

const char *mt_getenv(const char *name) {
    size_t length = strlen(name);
    for (char **entry = mt_variables(); *entry; entry++)
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            return (*entry)[length + 1] ? *entry + length + 1 : NULL;
    return NULL;
}

bool mt_has_settings(void) {
    for (char **entry = mt_variables(); *entry; entry++)
        if (strncmp(*entry, "MEMTRACK_", 9) == 0)
            return true;
    return false;
}

void mt_add_variable(char *assignment) {
    size_t name_length = strcspn(assignment, "=") + 1, count = 0;
    char **old = mt_variables();
    for (; old[count]; count++)
        if (strncmp(old[count], assignment, name_length) == 0) {
            old[count] = assignment;
            return;
        }
    /* To the scan this is one of the program's mappings, as it must be: putenv stores heap pointers in it. */
    char **grown = mt_map_private((count + 2) * sizeof *grown);
    if (!grown)
        return;
    memcpy(grown, old, count * sizeof *grown);
    grown[count] = assignment;
    environ = grown;
}

unsigned long mt_auxiliary_value(unsigned long type) {
    int saved = errno;
    unsigned long value = getauxval(type);
    errno = saved;
    return value;
}
