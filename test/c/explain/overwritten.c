#define _GNU_SOURCE
#include "cases.h"

struct playlist {
    int length;
    char *title;
};

char *cache[8];
__thread char *scratch;

APART void retitle(struct playlist *playlist, const char *title) {
    playlist->title = strdup(title); // member: overwritten playlist->title
    use(playlist);
}

static void member(void) {
    struct playlist *list = calloc(1, sizeof *list);
    list->title = strdup("old");
    use(list);
    retitle(list, "new");
    free(list->title);
    free(list);
}

static void global(void) {
    cache[3] = malloc(24);
    use(cache);
    cache[3] = NULL; // global: overwritten cache[3]
    use(cache);
}

static void thread_local_variable(void) {
    scratch = malloc(24);
    use(&scratch);
    scratch = NULL; // thread_local_variable: overwritten scratch
    use(&scratch);
}

static void local(void) {
    char *text = malloc(24);
    use(text);
    text = malloc(48); // local: overwritten text
    use(text);
    free(text);
}

static void in_loop(void) {
    char *line = NULL;
    for (int i = 0; i < 3 * yes; i++) {
        line = malloc(24); // in_loop: overwritten line
        use(line);
    }
    free(line);
}

APART void reset(char **out) {
    *out = NULL; // through_pointer: overwritten *out
    use(out);
}

static void through_pointer(void) {
    char *text;
    if (asprintf(&text, "%d", yes) > 0)
        reset(&text);
    use(text);
}

static void by_memset(void) {
    char **table = calloc(512, sizeof *table);
    table[300] = malloc(24);
    use(table);
    memset(table, 0, 512 * sizeof *table * (size_t)yes); // by_memset: overwritten table[300]
    use(table);
    free(table);
}

static void after_block(void) {
    if (yes) {
        char *fresh = malloc(24);
        use(fresh);
        cache[1] = fresh;
    }
    use(cache);
    cache[1] = NULL; // after_block: overwritten cache[1]
    use(cache);
}

static void with_cursor(void) {
    cache[0] = strdup("key=value");
    char *value = strchr(cache[0], '=');
    use(cache);
    cache[0] = NULL; // with_cursor: overwritten cache[0]
    use(value);
}

static void failed_realloc(void) {
    char *buffer = malloc(24);
    use(buffer);
    buffer = realloc(buffer, ((size_t)1 << 60) * (size_t)yes); // failed_realloc: overwritten buffer
    use(buffer);
    free(buffer);
}

struct __attribute__((packed)) record {
    char tag;
    char *body;
};

APART void fill(struct record *record) {
    char *body = malloc(24);
    use(body);
    record->body = body;
}

static void unaligned(void) {
    struct record *record = malloc(sizeof *record);
    fill(record);
    record->body = NULL; // unaligned: overwritten record->body
    use(record);
    free(record);
}

MAIN(CASE(member), CASE(global), CASE(thread_local_variable), CASE(local), CASE(in_loop), CASE(through_pointer),
     CASE(by_memset), CASE(after_block), CASE(with_cursor), CASE(failed_realloc), CASE(unaligned))
