/* A program with old leaks. Each argument names a test to run, and the macros plant regressions. Every leaked block has
 * a size of its own. */
#include <stdlib.h>
#include <string.h>

#define OUTLINE __attribute__((noinline))
#define PROVIDE(field, size) (((field) = depot_alloc(size)) != NULL)

struct scanner {
    char *window;
};
struct crate {
    char *label;
    char *contents;
};
struct axle {
    struct wheel *wheel;
    char padding[300];
};
struct wheel {
    struct axle *axle;
    char padding[400];
};

volatile int work;

OUTLINE static void *depot_alloc(size_t size)
{
    void *block = malloc(size);
    work++;
    return block;
}

OUTLINE static void touch(void *block)
{
    __asm__ volatile("" : : "r"(block) : "memory");
}

OUTLINE int scanner_open(struct scanner *scanner)
{
    return PROVIDE(scanner->window, 101);
}

OUTLINE void scanner_close(struct scanner *scanner)
{
#ifndef KEEPS_WINDOW
    free(scanner->window);
#endif
    scanner->window = NULL;
}

OUTLINE struct crate *crate_new(void)
{
    struct crate *crate = depot_alloc(102);
    crate->label = depot_alloc(103);
    crate->contents = NULL;
    return crate;
}

/* The old leak: it forgets the contents. */
OUTLINE void crate_free(struct crate *crate)
{
    free(crate->label);
    free(crate);
    work++;
}

OUTLINE void crate_fill(struct crate *crate)
{
    crate->contents = depot_alloc(104);
}

/* The old leak: it returns its block, except on the first error path. */
OUTLINE char *read_manifest(int error)
{
    char *text = depot_alloc(105);
    touch(text);
    if (error == 1) {
        work += 1;
        return NULL;
    }
    touch(text);
    if (error == 2) {
#ifndef KEEPS_MANIFEST
        free(text);
#endif
        work += 2;
        return NULL;
    }
    return text;
}

OUTLINE static void never_closes(void)
{
    struct scanner scanner;
    scanner_open(&scanner);
    work++;
}

OUTLINE static void closes(void)
{
    struct scanner scanner;
    scanner_open(&scanner);
    scanner_close(&scanner);
    work += 2; /* Equal functions would be merged under one name. */
}

OUTLINE static void abandons_crate(int shallowly)
{
    struct crate *crate = crate_new();
    if (shallowly)
        free(crate);
    work++;
}

OUTLINE static void fills(void)
{
    struct crate *crate = crate_new();
    crate_fill(crate);
    crate_free(crate);
    work++;
}

OUTLINE static void fills_too(void)
{
    struct crate *other = crate_new();
    crate_fill(other);
    crate_free(other);
    work += 2;
}

OUTLINE static void reads(int error)
{
    free(read_manifest(error));
    work++;
}

OUTLINE static void reads_too(int error)
{
    free(read_manifest(error));
    work += 2;
}

/* A freed block of the wheel's size, low in the heap, puts the wheel before its axle. */
OUTLINE static void loses_cycle(int wheel_first)
{
    void *hole = depot_alloc(sizeof(struct wheel));
    struct axle *axle = depot_alloc(sizeof *axle);
    if (wheel_first)
        free(hole);
    struct wheel *wheel = depot_alloc(sizeof *wheel);
    axle->wheel = wheel;
    wheel->axle = axle;
    touch(axle);
    if (!wheel_first)
        free(hole);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        const char *test = argv[i];
        int variant = atoi(test + strcspn(test, "0123456789"));
        if (strstr(test, "never-closes"))
            never_closes();
        else if (strstr(test, "closes"))
            closes();
        else if (strstr(test, "abandons"))
            abandons_crate(variant);
        else if (strstr(test, "fills-too"))
            fills_too();
        else if (strstr(test, "fills"))
            fills();
        else if (strstr(test, "reads-too"))
            reads_too(variant);
        else if (strstr(test, "reads"))
            reads(variant);
        else if (strstr(test, "cycle"))
            loses_cycle(variant);
    }
    return 0;
}
