#include "typed.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline, noipa))

void expect_local(const void *address, const char *description);

struct node { long key; struct node *next; char *name; };
struct link { struct link *next, *previous; };
struct job { struct link link; long id, cost; };
typedef struct { int x, y; } point;
struct table { size_t count; struct { long key; struct node *value; } slots[8]; struct node *heads[4]; point *corner; };
struct text { size_t length; char bytes[]; };
struct old_text { long length; char bytes[1]; };
struct header { size_t size, magic; };
struct flags { char tag; int whole; unsigned dirty : 1, locked : 1, rest : 6, wide : 12; union { long count; char *text; } u; struct { int inner; }; };
struct hidden;

struct node *head;
__thread struct node *own_node;
struct table table;
static struct flags flags;
static short grid[3][5];
void (*handlers[2])(int, ...);
const char *const words[] = {"a", "b"};
uint32_t counter;
struct hidden *secret;

APART void *xmalloc(size_t size) {
    void *p = malloc(size);
    if (!p) abort();
    return p;
}
APART void *zeroed(size_t size) { return memset(xmalloc(size), 0, size); }
static inline void *inlined(size_t size) {
    char *p = malloc(size);
    if (!p) exit(1);
    return p;
}
APART void *with_header(size_t size) {
    struct header *h = malloc(sizeof *h + size);
    h->size = size;
    return h + 1;
}
APART struct node *make(void) { return malloc(sizeof(struct node)); }
APART void link_init(struct link *l) { l->next = l->previous = l; }

#define BLOCK(label, type) APART void label(void) { expect_block(#label, type);
#define END keep(0); }

BLOCK(local, "struct node") struct node *n = malloc(sizeof *n); n->key = 1; keep(n); END
BLOCK(global, "struct node") head = malloc(sizeof *head); END
BLOCK(in_tls, "struct node") own_node = malloc(sizeof *own_node); END
BLOCK(member_of_global, "point") table.corner = malloc(sizeof(point)); END
BLOCK(element_of_global, "struct node") table.slots[five].value = malloc(sizeof(struct node)); END
BLOCK(member_of_member, "struct node") head->next = malloc(sizeof(struct node)); END
BLOCK(returned, "struct node") keep(make()); END
BLOCK(array, "struct node[5]") struct node *n = malloc(five * sizeof *n); keep(n); END
BLOCK(array_and_one, "struct node[6]") struct node *n = malloc((five + 1) * sizeof *n); keep(n); END
BLOCK(cleared, "point[5]") point *p = calloc(five, sizeof *p); keep(p); END
BLOCK(grown, "struct node *[5]") struct node **p = realloc((void *)(five - 5), five * sizeof *p); keep(p); END
BLOCK(aligned, "struct job") struct job *j; if (!posix_memalign((void **)&j, 64, sizeof *j)) keep(j); END
BLOCK(wrapped, "struct node") struct node *n = xmalloc(sizeof *n); keep(n); END
BLOCK(wrapped_twice, "struct table") struct table *t = zeroed(sizeof *t); keep(t); END
BLOCK(wrapped_inline, "struct node") head = inlined(sizeof *head); END
BLOCK(first_member_passed, "struct job") struct job *j = malloc(sizeof *j); link_init(&j->link); keep(j); END
BLOCK(flexible, "struct text") struct text *t = malloc(sizeof *t + 8 * five); keep(t); END
BLOCK(bytes, "char[5]") char *s = malloc(five); keep(s); END
BLOCK(declared_elsewhere, "struct hidden") secret = malloc(40); END
BLOCK(untyped, "") keep(malloc(24)); END
BLOCK(wrong_size, "") struct node *n = malloc(five * 5); keep(n); END
BLOCK(trailer, "") struct node *n = malloc(sizeof *n + (five + 19)); keep(n); END
BLOCK(wrapped_trailer, "") struct node *n = xmalloc(sizeof *n + five * five - 1); keep(n); END
BLOCK(array_of_one, "") struct old_text *t = malloc(48); keep(t); END
BLOCK(behind_header, "") head = with_header(32); END
BLOCK(only_a_part_passed, "") void *p = malloc(32); link_init(p); keep(p); END

APART long chase(struct node *n) {
    long length = 0;
    for (; n; n = n->next) length++;
    return length;
}
APART long sum(struct job *jobs, size_t count) {
    long total = 0;
    for (size_t i = 0; i < count; i++) total += jobs[i].cost * (long)five;
    return total;
}
APART void through_global(void) { head->name = 0; }
APART long through_member(struct table *t) { return t->corner->y; }
APART long through_element(struct table *t, size_t i) { return t->heads[i]->key; }
APART void *slot(struct table *t, size_t i) { return t->slots[i].value; }
APART long in_switch(struct table *t, int which) {
    switch (which) {
    case 1: keep("1"); break;
    case 2: keep("22"); return 2;
    case 3: keep(t); return 7;
    case 4: keep(&head); return 9;
    case 5: keep(0); return t->corner->x;
    case 6: return 3;
    }
    return 0;
}
APART long cast(void *p, size_t offset) { return *(long *)((char *)p + offset); }
APART long container(struct link *l) { return ((long *)l)[3]; }

APART void accesses(void) {
    keep((void *)chase(trap("chase", "struct node", "next")));
    keep((void *)sum(trap("sum", "struct job", "cost"), five));
    head = trap("through_global", "struct node", "name"), through_global();
    table.corner = trap("through_member", "point", "y"), keep((void *)through_member(&table));
    table.heads[1] = trap("through_element", "struct node", "key"), keep((void *)through_element(&table, five - 4));
    keep(slot(trap("slot", "struct table", "?"), five));
    table.corner = trap("in_switch", "point", "x"), keep((void *)in_switch(&table, five));
    keep((void *)cast(trap("cast", "", ""), five));
    keep((void *)container(trap("container", "struct link", "?")));
}

APART void statics(void) {
    static point origin[2];
    expect_static(&origin[1].y, "statics origin point[2] [1].y int");
    expect_static(&head, " head struct node *  struct node *");
    expect_static(&table.slots[3].value, " table struct table slots[3].value struct node *");
    expect_static(&grid[2][1], " grid short[3][5] [2][1] short");
    expect_static(&handlers[1], " handlers void (*[2])(int, ...) [1] void (*)(int, ...)");
    expect_static(&words[1], " words const char *[2] [1] const char *");
    expect_static(&counter, " counter uint32_t  uint32_t");
    expect_static(&flags.tag + 1, " flags struct flags  padding");
    expect_static(&flags.whole + 1, " flags struct flags {dirty|locked|rest} ambiguous");
    expect_static(&flags.tag + 10, " flags struct flags wide unsigned int");
    expect_static(&flags.u, " flags struct flags u.{count|text} ambiguous");
    expect_static(&flags.inner, " flags struct flags inner int");
}

APART void small_frame(void) {
    struct job job;
    char buffer[100];
    expect_local(&job.cost, "small_frame job struct job cost long");
    expect_local(&buffer[42], "small_frame buffer char[100] [42] char");
    keep(buffer), keep(&job);
}
APART void large_frame(void) {
    long buffer[20000];
    expect_local(&buffer[7], "large_frame buffer long[20000] [7] long");
    keep(buffer);
}
APART void aligned_frame(void) {
    _Alignas(64) int buffer[64];
    expect_local(&buffer[9], "aligned_frame buffer int[64] [9] int");
    keep(buffer);
}

int main(void) {
    local(), global(), in_tls(), member_of_global(), element_of_global(), member_of_member(), returned(), array();
    array_and_one(), cleared(), grown(), aligned(), wrapped(), wrapped_twice(), wrapped_inline(), first_member_passed();
    flexible(), bytes(), declared_elsewhere(), untyped(), wrong_size(), trailer(), wrapped_trailer(), array_of_one();
    behind_header(), only_a_part_passed();
    accesses(), statics(), small_frame(), large_frame(), aligned_frame();
    return 0;
}
