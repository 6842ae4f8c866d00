/* The ways in which a C function hands a block to its caller, or does not. No name gives a wrapper away. */
#define _GNU_SOURCE
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cases.h"

struct item {
    long id;
    char *name;
    struct item *next;
};
struct text {
    size_t length;
    char *bytes;
};
struct table {
    long rows, columns, used;
    char *cells;
};

CASE void give_up(const char *why)
{
    fputs(why, stderr);
    exit(1);
}

STEP void *obtain(size_t size)
{
    void *block = malloc(size);
    if (!block)
        give_up("no memory");
    return block;
}

CASE int blamed_early_return(void)
{
    char *text = obtain(10);
    if (yes)
        return -1;
    free(text);
    return 0;
}

STEP struct item *item_new(long id)
{
    struct item *item = obtain(sizeof *item);
    memset(item, 0, sizeof *item);
    item->id = id;
    return item;
}

CASE void blamed_discard(void)
{
    item_new(1);
    DONE();
}

STEP void *with_header(size_t size)
{
    size_t *header = obtain(size + 2 * sizeof *header);
    header[0] = size;
    return header + 2;
}

STEP void *on_a_boundary(size_t size)
{
    return (void *)(((uintptr_t)with_header(size + 64) + 63) & ~(uintptr_t)63);
}

CASE void blamed_interior(void)
{
    *(volatile char *)on_a_boundary(11) = 1;
    DONE();
}

STEP int fill_in(size_t size, void **out)
{
    return posix_memalign(out, 64, size);
}

STEP int fill_in_again(int zeroed, char **out)
{
    void *block;
    if (fill_in(12, &block) != 0)
        return -1;
    if (zeroed)
        memset(block, 0, 12);
    *out = block;
    return 0;
}

CASE void blamed_out_parameter(void)
{
    char *bytes;
    if (fill_in_again(yes, &bytes) == 0 && no)
        free(bytes);
    DONE();
}

CASE char *format(const char *pattern, ...)
{
    char *result;
    va_list arguments;
    va_start(arguments, pattern);
    int length = vasprintf(&result, pattern, arguments);
    va_end(arguments);
    return length < 0 ? NULL : result;
}

STEP char *copy(const char *text)
{
    return strdup(text);
}

STEP char *copy_by_hand(const char *text)
{
    return strcpy(obtain(strlen(text) + 1), text);
}

CASE void blamed_library_format(void)
{
    steps = *format("%d apples", yes);
}

CASE void blamed_library_copy(void)
{
    steps = *copy("pears");
}

CASE void blamed_own_copy(void)
{
    steps = *copy_by_hand("plums");
}

STEP struct text text_of(size_t length)
{
    struct text text = {length, obtain(length)};
    return text;
}

STEP struct table table_of(long rows)
{
    struct table table = {rows, 3, 0, NULL};
    table.cells = obtain(rows * 3);
    return table;
}

CASE void blamed_small_struct(void)
{
    *(volatile char *)text_of(13).bytes = 1;
}

CASE void blamed_large_struct(void)
{
    struct table table = table_of(yes + 4);
    *(volatile char *)table.cells = 1;
}

/* A constructor returns its object, but keeps what it puts in the members. */
STEP struct item *blamed_member(const char *name)
{
    struct item *item = item_new(2);
    item->name = copy(name);
    return item;
}

STEP void blamed_initialiser(struct table *table)
{
    table->rows = 1;
    table->cells = obtain(14);
    DONE();
}

CASE void forget_members(void)
{
    struct table table;
    free(blamed_member("quinces"));
    blamed_initialiser(&table);
    *(volatile char *)table.cells = 1;
}

/* The caller is right, and the fault is on the path that does not return the block. */
CASE char *blamed_error_path(int valid)
{
    char *buffer = obtain(15);
    buffer[0] = 0;
    if (!valid)
        return NULL;
    return buffer;
}

CASE void parse_and_free(void)
{
    char *parsed = blamed_error_path(no);
    if (parsed)
        free(parsed);
    DONE();
}

/* None of these error paths is at fault. */
CASE void item_release(struct item *item)
{
    if (--item->id == 0)
        free(item);
}

STEP struct item *checked_item(void)
{
    struct item *item = item_new(1);
    if (no) {
        free(item);
        return NULL;
    }
    if (no) {
        item_release(item);
        return NULL;
    }
    if (no)
        give_up("a bad item");
    item->next = malloc(yes - 1);
    if (!item->next)
        return NULL;
    free(item->next);
    item->next = NULL;
    return item;
}

CASE void blamed_despite_error_paths(void)
{
    struct item *item = checked_item();
    if (no)
        free(item);
    DONE();
}

/* A function that keeps a block may return it too. */
static struct item *volatile newest;

CASE struct item *blamed_registry(void)
{
    struct item *item = item_new(3);
    newest = item;
    return item;
}

CASE void use_registry(void)
{
    blamed_registry()->id = 4;
    newest = NULL;
}

/* The block stays in the result register, but the function has no result. */
CASE void blamed_void(void)
{
    volatile char *bytes = malloc(16);
    *bytes = 1;
}

CASE void *by_kind(int kind)
{
    switch (kind) {
    case 0:
        return NULL;
    case 1:
        return memset(obtain(17), 1, 17);
    case 2:
        return copy("two");
    case 3:
        return item_new(3);
    case 4:
        return with_header(4);
    case 5:
        return format("%d", kind);
    }
    return obtain(kind);
}

CASE void *after_recursion(int depth)
{
    void *block = depth > 0 ? after_recursion(depth - 1) : by_kind(yes);
    DONE();
    return block;
}

static void *(*volatile hook)(int) = after_recursion;

CASE void blamed_hook(void)
{
    *(volatile char *)hook(3) = 1;
}

/* A function that returns one block may drop another. */
STEP struct item *blamed_temporary(void)
{
    char *scratch = copy_by_hand("figs");
    steps = *(volatile char *)scratch;
    return NULL;
}

/* gcc keeps the block in a register that any other callee could change. */
static CASE void number(struct item *item)
{
    item->id = steps;
}

STEP struct item *numbered(void)
{
    struct item *item = malloc(sizeof *item);
    number(item);
    return item;
}

STEP struct item *filled_by_kind(int kind)
{
    struct item *item = numbered();
    switch (kind) {
    case 0:
        item->id = no;
        break;
    case 1:
        item->name = NULL;
        break;
    case 2:
        item->next = NULL;
        break;
    case 3:
        DONE();
        break;
    case 4:
        item->id += yes;
        break;
    case 5:
        number(item);
        break;
    default:
        give_up("a bad kind");
        exit(1);
    }
    return item;
}

CASE void blamed_after_a_switch(void)
{
    steps = filled_by_kind(yes)->id;
}

/* It returns the same type as it gets, but gives the block to a list. */
static void (*volatile append)(struct item *list, struct item *item);

static void link_item(struct item *list, struct item *item)
{
    list->next = item;
}

STEP struct item *blamed_list(struct item *list)
{
    append(list, item_new(5));
    DONE();
    return list;
}

CASE void forget_list(void)
{
    struct item list;
    append = link_item;
    steps = blamed_list(&list) != NULL;
}

CASE void clear_the_stack(void)
{
    volatile char space[1 << 16];
    for (size_t i = 0; i < sizeof space; i++)
        space[i] = 0;
}

int main(void)
{
    blamed_early_return();
    blamed_discard();
    blamed_interior();
    blamed_out_parameter();
    blamed_library_format();
    blamed_library_copy();
    blamed_own_copy();
    blamed_small_struct();
    blamed_large_struct();
    forget_members();
    parse_and_free();
    blamed_despite_error_paths();
    use_registry();
    blamed_void();
    blamed_hook();
    blamed_temporary();
    blamed_after_a_switch();
    forget_list();
    clear_the_stack();
    return 0;
}
