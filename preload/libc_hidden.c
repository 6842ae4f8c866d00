#include "libc_hidden.h"

#include <elf.h>
#include <fcntl.h>
#include <linux/prctl.h>
#include <string.h>

#include "libc.h"

/* The entries that have been taken out of the environment. */
static char *taken[16];
static size_t taken_count;
static bool was_followed;

/* The functions up to `resolve` call nothing in another module, because that module may not be relocated yet. */

/* Returns the rest of a text that begins with prefix, or NULL. */
static char *after(char *text, const char *prefix) {
    for (; *prefix; text++, prefix++)
        if (*text != *prefix)
            return NULL;
    return text;
}

static bool have_same_name(const char *one, const char *other) {
    for (; *one == *other && *one; one++, other++)
        if (*one == '=')
            return true;
    return false;
}

/* Does what a hidden entry says. An entry that was added is overwritten with `marker`, so that it is hidden too. */
static void undo(char **variables, char *marker) {
    char *added = after(marker, MT_HIDDEN_ADDED), *was = after(marker, MT_HIDDEN_WAS), **last = NULL;
    for (char **entry = variables; *entry && (added || was); entry++) {
        if (was && have_same_name(*entry, was)) {
            *entry = was;
            return;
        }
        last = added && have_same_name(*entry, added) ? entry : last;
    }
    if (last && taken_count < mt_count(taken)) {
        taken[taken_count++] = *last;
        *last = marker;
    }
}

static void take_out(char **variables) {
    for (char **entry = variables; *entry; entry++) {
        if (!after(*entry, MT_HIDDEN))
            continue;
        undo(variables, *entry);
        /* The program's own variable now lies inside such an entry, so it must not be erased. */
        if (!after(*entry, MT_HIDDEN_WAS) && taken_count < mt_count(taken))
            taken[taken_count++] = *entry;
    }
    was_followed = taken_count != 0;
    if (!was_followed)
        return;
    char **kept = variables, **end = variables;
    for (; *end; end++)
        if (!after(*end, MT_HIDDEN))
            *kept++ = *end;
    *kept = NULL;
    for (char *volatile *gap = kept + 1; gap < end; gap += 2) {
        gap[0] = (char *)AT_IGNORE;
        gap[1] = NULL;
    }
}

static void take_out_once(void) {
    static bool done;
    /* If the executable has a copy of this variable of the loader's, that copy is still empty during relocation. */
    long *stack = mt_initial_stack();
    if (done || !stack)
        return;
    done = true;
    take_out((char **)(stack + 1 + *stack + 1));
}

/* The loader calls the resolver of an indirect function as it relocates the library. */
static void (*resolve(void))(void) {
    take_out_once();
    return take_out_once;
}
static void ensure_taken_out(void) __attribute__((ifunc("resolve")));

bool mt_is_relay(void) {
    long *stack = mt_initial_stack();
    char *last_argument = stack && *stack >= 3 ? (char *)stack[*stack] : NULL;
    return last_argument && after(last_argument, MT_RELAY_COMMAND);
}

bool mt_was_followed(void) {
    ensure_taken_out();
    return was_followed;
}

const char *mt_hidden_value(const char *name) {
    ensure_taken_out();
    for (size_t i = 0; i < taken_count; i++) {
        char *rest = after(taken[i], MT_HIDDEN);
        rest = rest ? after(rest, name) : NULL;
        if (rest && *rest == '=')
            return rest + 1;
    }
    return NULL;
}

/* Reads the kernel's record of where the parts of the process lie. Returns false if it cannot. */
static bool read_bounds(struct prctl_mm_map *map) {
    enum { FIRST = 3, CODE = 26, STACK = 28, DATA = 45, BREAK = 47, ARGUMENTS = 48, VARIABLES = 50, FIELDS = 52 };
    char text[1024] = "";
    long file = mt_syscall(SYS_openat, AT_FDCWD, "/proc/self/stat", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    mt_syscall(SYS_read, file, text, sizeof text - 1);
    mt_syscall(SYS_close, file);
    uint64_t fields[FIELDS] = {0};
    const char *at = strrchr(text, ')');
    for (size_t field = FIRST - 1; at && *at && field < FIELDS; at++) {
        if (*at == ' ')
            field++;
        else
            fields[field] = fields[field] * 10 + (uint64_t)(*at - '0');
    }
    *map = (struct prctl_mm_map){
        .start_code = fields[CODE],
        .end_code = fields[CODE + 1],
        .start_data = fields[DATA],
        .end_data = fields[DATA + 1],
        .start_brk = fields[BREAK],
        .brk = (uint64_t)mt_syscall(SYS_brk, 0),
        .start_stack = fields[STACK],
        .arg_start = fields[ARGUMENTS],
        .arg_end = fields[ARGUMENTS + 1],
        .env_start = fields[VARIABLES],
        .env_end = fields[VARIABLES + 1],
        .exe_fd = UINT32_MAX,
    };
    return map->env_end != 0;
}

/* Moves the end of /proc/self/environ to before the entries that were taken out. The one call that needs no privilege
 * for that also sets the heap's end, so it is unsafe if another thread may be moving that. */
static void shorten_environment(void) {
    struct prctl_mm_map map;
    if (!read_bounds(&map))
        return;
    uint64_t end = map.env_end;
    for (size_t round = 0; round < taken_count; round++)
        for (size_t i = 0; i < taken_count; i++)
            if ((uintptr_t)taken[i] + strlen(taken[i]) + 1 == map.env_end)
                map.env_end = (uintptr_t)taken[i];
    if (map.env_end != end)
        mt_syscall(SYS_prctl, PR_SET_MM, PR_SET_MM_MAP, &map, sizeof map, 0);
}

void mt_erase_hidden(bool is_single_threaded) {
    if (is_single_threaded && taken_count)
        shorten_environment();
    for (; taken_count; taken_count--)
        memset(taken[taken_count - 1], 0, strlen(taken[taken_count - 1]));
}
