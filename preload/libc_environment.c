#include "libc_environment.h"

#include <string.h>
#include <sys/auxv.h>

#include "record_writer.h"

extern char **environ;

char **mt_arguments(void) {
    return (char **)__libc_stack_end + 1;
}

static char **first_variables(void) {
    return mt_arguments() + *(long *)__libc_stack_end + 1;
}

char **mt_variables(void) {
    return environ ? environ : first_variables();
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
    size_t bytes = (count + 2) * sizeof *old + MT_PAGE;
    char **grown = mt_map_private(bytes);
    if (!grown)
        return;
    mt_send_mapping(grown, bytes, MT_MAPPING_MAPPED);
    /* Programs that set their title take the last variable for the end of the strings on the stack, and some look for
     * the auxiliary vector after the array. */
    grown[0] = assignment;
    memcpy(grown + 1, old, count * sizeof *grown);
    if (old == first_variables())
        for (size_t at = count + 1; old[at] && at < count + MT_PAGE / sizeof *old - 2; at += 2)
            memcpy(grown + 1 + at, old + at, 2 * sizeof *old);
    environ = grown;
}

unsigned long mt_auxiliary_value(unsigned long type) {
    int saved = errno;
    unsigned long value = getauxval(type);
    errno = saved;
    return value;
}
