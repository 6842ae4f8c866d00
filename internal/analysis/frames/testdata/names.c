// The comment on each probe has the answer that is expected.
#include "probe.h"
#include <signal.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))

struct playlist {
    int id;
    char *title;
    struct {
        char *first, *last;
    } owner;
    char **tracks;
    union {
        long number;
        char *text;
    } value;
    struct playlist *next;
};

char *cache[8];
struct playlist current;
char **table;
__thread struct playlist mine;

NOINLINE static void statics(void)
{
    static char *kept;
    probe_name(&cache[3], 0, 0);             // cache[3]
    probe_name(&current.owner.last, 0, 0);   // current.owner.last
    probe_name(&mine.title, 0, 0);           // mine.title
    probe_name(&kept, 0, 0);                 // kept
    table = calloc(4, sizeof *table);
    probe_name(&table[2], table, 4 * sizeof *table); // table[2]
    use(table);
}

NOINLINE static void members(struct playlist *playlist)
{
    probe_name(&playlist->title, playlist, sizeof *playlist);             // playlist->title
    probe_name(&playlist->owner.first, playlist, sizeof *playlist);       // playlist->owner.first
    probe_name(&playlist->value, playlist, sizeof *playlist);             // playlist->value.text
    probe_name(&playlist->tracks[5], playlist->tracks, 64);               // playlist->tracks[5]
    probe_name(&playlist->next->title, playlist->next, sizeof *playlist); // playlist->next->title
    use(playlist);
}

NOINLINE static void arrays(struct playlist *lists, char **out)
{
    probe_name(&lists[2].title, lists, 3 * sizeof *lists); // lists[2].title
    probe_name(out, out, sizeof *out);                     // *out
    use(lists), use(out);
}

NOINLINE static void untyped(void *memory)
{
    probe_name((char *)memory + 8, memory, 64); // nothing
    use(memory);
}

NOINLINE static void on_the_stack(void)
{
    struct playlist local = {0};
    char *items[4] = {0};
    local.title = items[2] = object();
    use(&local), use(items);
    probe_name(&local.title, 0, 0); // local.title
    probe_locals();                 // items[2] local.title
    use(&local), use(items);
}

NOINLINE static void inner(int n)
{
    int a = opaque(n), b = opaque(a), c = opaque(b);
    probe_locals(); // text
    opaque(a + b + c);
    use(0);
}

NOINLINE static void handler(int number)
{
    probe_locals(); // text
    opaque(number);
    __asm__ volatile("");
}

NOINLINE static void in_a_caller(void)
{
    char *text = object();
    inner(opaque(1));
    signal(SIGUSR1, handler);
    raise(SIGUSR1);
    use(text);
}

NOINLINE static void leave_copies(void)
{
    char *volatile copies[16];
    for (int i = 0; i < 16; i++)
        copies[i] = object();
}

NOINLINE static void not_yet_set(void)
{
    char *later;
    probe_locals(); // nothing
    later = object();
    probe_locals(); // later
    use(later);
    {
        char *gone = object();
        later = 0;
        use(gone);
    }
    probe_locals(); // nothing
    use(later);
}

int main(void)
{
    start();
    statics();
    struct playlist *list = calloc(1, sizeof *list);
    list->tracks = calloc(8, sizeof *list->tracks);
    list->next = calloc(1, sizeof *list);
    members(list);
    arrays(calloc(3, sizeof *list), malloc(sizeof(char *)));
    untyped(calloc(1, 64));
    on_the_stack();
    in_a_caller();
    leave_copies();
    not_yet_set();
    return 0;
}
