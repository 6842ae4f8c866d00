#include "life_follow.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "libc_environment.h"
#include "libc_hidden.h"
#include "libc_modules.h"
#include "libc_program.h"
#include "life_connect.h"
#include "sys_sandbox.h"

#define PRELOAD "LD_PRELOAD="
#define SEPARATORS " :"
#define SANITIZER "ASAN_OPTIONS="
/* AddressSanitizer aborts a program if another library is loaded before it, unless it has this option. */
#define ANY_LINK_ORDER "verify_asan_link_order=0"

/* The library's absolute path. */
static const char *library = "";
/* If the loader found the library by its bare name, this is the nonzero hash of LD_LIBRARY_PATH at that time. */
static uint64_t search_hash;

static uint64_t hash_search_path(char *const variables[]) {
    uint64_t hash = 1;
    for (const char *at = mt_value_in(variables, "LD_LIBRARY_PATH"); at && *at; at++)
        hash = hash * 131 + (unsigned char)*at;
    return hash | 1;
}

/* The first entry of a list of libraries. Its length is 0 if there is none. */
struct entry {
    const char *start;
    size_t length;
};

static struct entry first_entry(const char *list) {
    list += strspn(list, SEPARATORS);
    return (struct entry){list, strcspn(list, SEPARATORS)};
}

static struct entry next_entry(struct entry entry) {
    return first_entry(entry.start + entry.length);
}

static bool is_bare(struct entry entry) {
    return !memchr(entry.start, '/', entry.length);
}

/* Goes by the file's name, so that no child gets two copies of the library. */
static bool is_library(struct entry entry) {
    const char *slash = memrchr(entry.start, '/', entry.length), *name = slash ? slash + 1 : entry.start;
    const char *own_slash = strrchr(library, '/'), *own = own_slash ? own_slash + 1 : library;
    size_t length = (size_t)(entry.start + entry.length - name);
    return strncmp(name, "libmemtrack.so", strlen("libmemtrack.so")) == 0 ||
           (length && length == strlen(own) && memcmp(name, own, length) == 0);
}

void mt_remember_library(void) {
    const char *name = library[0] ? NULL : mt_this_library()->l_name;
    static MT_LARGE char absolute[PATH_MAX];
    if (!name || strlen(name) >= sizeof absolute)
        return;
    bool is_joined = name[0] != '/' && mt_syscall(SYS_getcwd, absolute, sizeof absolute - 1 - strlen(name)) > 0;
    library = is_joined ? strcat(strcat(absolute, "/"), name) : name;
    const char *preload = mt_getenv("LD_PRELOAD");
    struct entry first = first_entry(preload ? preload : "");
    if (name[0] == '/' && is_library(first) && is_bare(first) && !mt_was_followed())
        search_hash = hash_search_path(mt_variables());
}

/* Only faccessat leaves out the capabilities that an exec drops, and only an open meets the rules of Landlock. */
static bool is_readable(const char *path) {
    if (mt_load(&mt_has_own_filter))
        return true;
    long result = mt_syscall(SYS_faccessat, AT_FDCWD, path, R_OK);
    if (result == 0) {
        result = mt_syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        if (result >= 0)
            mt_syscall(SYS_close, result);
    }
    return result != -ENOENT && result != -EACCES && result != -ENOTDIR;
}

bool mt_can_preload(void) {
    /* The loader splits LD_PRELOAD at these characters, or expands them. */
    return library[0] == '/' && !strpbrk(library, SEPARATORS "$") && is_readable(library);
}

/* A relative path does not count, because it depends on the child's working directory. */
static bool loads_library(struct entry entry, char *const variables[]) {
    if (!is_library(entry) || entry.length >= PATH_MAX)
        return false;
    if (is_bare(entry))
        return search_hash == hash_search_path(variables) && is_readable(library);
    char path[entry.length + 1];
    *(char *)mempcpy(path, entry.start, entry.length) = 0;
    /* Only the loader knows what a word such as $LIB stands for. */
    return path[0] == '/' && (strchr(path, '$') || is_readable(path));
}

/* Like mt_readable, but it does not ask about the same page twice in a row. */
static bool can_read(const void *address, uintptr_t *known_page) {
    uintptr_t page = mt_page_start((uintptr_t)address), before = *known_page;
    *known_page = page;
    return (page && page == before) || mt_readable((uintptr_t)address);
}

bool mt_can_read_strings(char *const strings[]) {
    uintptr_t array_page = 0, text_page = 0;
    for (; can_read(strings, &array_page); strings++) {
        if (!*strings)
            return true;
        if (!can_read(*strings, &text_page))
            break;
    }
    return false;
}

bool mt_read_chosen(struct mt_chosen *chosen, char *const variables[]) {
    static char *const none[] = {NULL};
    *chosen = (struct mt_chosen){.variables = variables ? variables : none, .reach = MT_DOES_NOT_REACH};
    if (!mt_can_read_strings(chosen->variables))
        return false;
    for (char *const *entry = chosen->variables; *entry; entry++, chosen->count++) {
        /* Of several with one name, the loader reads the last and AddressSanitizer the first. */
        if (strncmp(*entry, PRELOAD, strlen(PRELOAD)) == 0)
            chosen->preload = entry;
        if (!chosen->sanitizer && strncmp(*entry, SANITIZER, strlen(SANITIZER)) == 0)
            chosen->sanitizer = entry;
    }
    struct entry first = first_entry(chosen->preload ? *chosen->preload + strlen(PRELOAD) : "");
    for (struct entry entry = first; entry.length; entry = next_entry(entry))
        chosen->names_library |= is_library(entry);
    enum mt_named_collector collector = mt_collector_named_in(chosen->variables);
    if (mt_value_in(chosen->variables, "LD_TRACE_LOADED_OBJECTS"))
        chosen->reach = MT_ONLY_LISTS;
    else if (chosen->names_library && collector == MT_ANOTHER_COLLECTOR)
        chosen->reach = MT_REACHES_ANOTHER;
    else if (collector == MT_THIS_COLLECTOR && loads_library(first, chosen->variables))
        chosen->reach = MT_REACHES;
    return true;
}

/* Builds a changed environment, or a shell's command that makes the same changes. */
struct builder {
    /* Both are NULL while the bytes are only counted. */
    char *text, **array;
    size_t length, count;
    bool is_for_shell;
};

static void put_raw(struct builder *builder, const char *text, size_t length) {
    if (builder->text)
        memcpy(builder->text + builder->length, text, length);
    builder->length += length;
}

static void put_syntax(struct builder *builder, const char *text) {
    put_raw(builder, text, strlen(text));
}

static void put_part(struct builder *builder, const char *text, size_t length) {
    for (size_t i = 0; i < length; i++) {
        if (builder->is_for_shell && text[i] == '\'')
            put_syntax(builder, "'\\''");
        else
            put_raw(builder, text + i, 1);
    }
}

static void put(struct builder *builder, const char *text) {
    put_part(builder, text, strlen(text));
}

/* Begins a variable. It takes the place of the given one, or else comes last. */
static void begin(struct builder *builder, const struct mt_chosen *chosen, char *const *replaced, const char *name) {
    size_t index = replaced ? (size_t)(replaced - chosen->variables) : builder->count++;
    if (builder->array)
        builder->array[index] = builder->text + builder->length;
    put_syntax(builder, builder->is_for_shell ? " '" : "");
    put(builder, name);
}

static void end(struct builder *builder) {
    put_raw(builder, builder->is_for_shell ? "'" : "", 1);
}

static void add(struct builder *builder, const char *first, const char *second) {
    begin(builder, NULL, NULL, first);
    put(builder, second);
    end(builder);
}

/* Writes the libraries that the parent has chosen to preload, other than this one. */
static void put_other_preloads(struct builder *builder, const struct mt_chosen *chosen, const char *separator) {
    struct entry entry = first_entry(chosen->preload ? *chosen->preload + strlen(PRELOAD) : "");
    for (; entry.length; entry = next_entry(entry)) {
        if (is_library(entry))
            continue;
        put(builder, separator);
        put_part(builder, entry.start, entry.length);
        separator = ":";
    }
}

/* Tells the child's library how to undo the change to a variable. `replaced` is NULL if the variable was added. */
static void add_undoing(struct builder *builder, char *const *replaced, const char *name) {
    add(builder, replaced ? MT_HIDDEN_WAS : MT_HIDDEN_ADDED, replaced ? *replaced : name);
}

static void add_library(struct builder *builder, const struct mt_chosen *chosen) {
    /* A second LD_PRELOAD leaves the parent's own as it is. A shell can have only one. */
    char *const *replaced = builder->is_for_shell ? chosen->preload : NULL;
    if (!chosen->sanitizer || !strstr(*chosen->sanitizer, ANY_LINK_ORDER)) {
        begin(builder, chosen, chosen->sanitizer, SANITIZER ANY_LINK_ORDER ":");
        put(builder, chosen->sanitizer ? *chosen->sanitizer + strlen(SANITIZER) : "");
        end(builder);
        add_undoing(builder, chosen->sanitizer, SANITIZER);
    }
    begin(builder, chosen, replaced, PRELOAD);
    put(builder, library);
    put_other_preloads(builder, chosen, ":");
    end(builder);
    add_undoing(builder, replaced, PRELOAD);
    for (size_t i = 0; i < MT_COLLECTOR_VARIABLES; i++)
        add(builder, MT_HIDDEN, mt_collector_variable(i));
    if ((builder->count - chosen->count) % 2)
        add(builder, MT_HIDDEN, "EVEN=");
}

size_t mt_change_environment(void *memory, const struct mt_chosen *chosen, enum mt_change change) {
    enum { MAX_ADDED = 5 + MT_COLLECTOR_VARIABLES };
    size_t array_bytes = (chosen->count + MAX_ADDED + 1) * sizeof(char *);
    struct builder builder = {.text = memory, .array = memory, .length = array_bytes, .count = chosen->count};
    if (memory)
        memcpy(memset(memory, 0, array_bytes), chosen->variables, chosen->count * sizeof(char *));
    if (change == MT_ADD_LIBRARY) {
        add_library(&builder, chosen);
    } else {
        begin(&builder, chosen, chosen->preload, PRELOAD);
        put_other_preloads(&builder, chosen, "");
        end(&builder);
    }
    return builder.length;
}

size_t mt_wrap_command(char *memory, const struct mt_chosen *chosen, const char *command) {
    struct builder builder = {.text = memory, .count = chosen->count, .is_for_shell = true};
    put_syntax(&builder, MT_RELAY_COMMAND);
    builder.count++;
    add_library(&builder, chosen);
    put_syntax(&builder, "; exec " MT_SHELL " -c -- '");
    put(&builder, command);
    put_raw(&builder, "' sh", sizeof "' sh");
    return builder.length;
}
