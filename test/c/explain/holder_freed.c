#define _GNU_SOURCE
#include <sys/mman.h>

#include "cases.h"

struct message {
    char *subject, *body;
};

APART struct message *message_new(void) {
    struct message *message = malloc(sizeof *message);
    message->subject = strdup("hello");
    message->body = strdup("world!");
    return message;
}

/* The free is a tail call at -O2. */
APART void message_free(struct message *message) {
    free(message->body);
    free(message); // member: holder-freed message->subject
}

static void member(void) {
    message_free(message_new());
    use(NULL);
}

APART void message_drop(struct message *message) {
    char *unset[4];
    free(message->subject);
    free(message); // stale_variable: holder-freed message->body
    unset[0] = NULL;
    use(unset);
}

APART void inspect(const struct message *message) {
    char *volatile copies[16];
    for (int i = 0; i < 16; i++)
        copies[i] = message->body;
    use(copies[0]);
}

static void stale_variable(void) {
    struct message *message = message_new();
    inspect(message);
    message_drop(message);
    use(NULL);
}

static void moved_array(void) {
    char **items = NULL;
    for (size_t count = 1; count <= 2000; count++) {
        items = realloc(items, count * sizeof *items);
        items[count - 1] = malloc(count == 3 ? 24 : 8);
    }
    for (size_t i = 0; i < 2000; i++)
        if (i != 2)
            free(items[i]);
    use(items);
    free(items); // moved_array: holder-freed items[2]
    use(NULL);
}

static void cut_array(void) {
    char **items = calloc(64, sizeof *items);
    items[40] = malloc(24);
    use(items);
    items = realloc(items, 8 * sizeof *items); // cut_array: holder-freed
    use(items);
    free(items);
}

static void mapping(void) {
    char **page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    page[5] = malloc(24);
    use(page);
    munmap(page, 4096); // mapping: holder-freed
    use(NULL);
}

static void moved_mapping(void) {
    char **page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    page[5] = malloc(24);
    page = mremap(page, 4096, 64 << 20, MREMAP_MAYMOVE);
    use(page);
    munmap(page, 64 << 20); // moved_mapping: holder-freed
    use(NULL);
}

/* Returns a pointer past a header, as a string library may. */
APART char *counted_string(void) {
    size_t *header = calloc(1, 32);
    *header = 24;
    return (char *)(header + 1);
}

static void interior(void) {
    struct message *message = calloc(1, sizeof *message);
    message->body = counted_string();
    use(message);
    free(message); // interior: holder-freed message->body
    use(NULL);
}

/* The lost block may get the address of a freed one, to which a pointer is left. */
static void dangling(void) {
    struct message *old = message_new();
    free(old->subject);
    free(old->body);
    use(old);
    struct message *message = message_new();
    free(message->subject);
    use(message);
    free(message); // dangling: holder-freed message->body
    use(old);
    free(old);
}

MAIN(CASE(member), CASE(stale_variable), CASE(moved_array), CASE(cut_array), CASE(mapping), CASE(moved_mapping),
     CASE(interior), CASE(dangling))
